#pragma once

// Small dense matrices, on BLAS and LAPACK.

#include <complex>
#include <span>
#include <vector>

#include "podleap/field.hpp"

namespace podleap {

/// In C order.
struct Matrix {
  Matrix() = default;
  Matrix(Index row_count, Index column_count)
      : rows(row_count), columns(column_count), values(rows * columns) {}

  double& operator()(Index row, Index column) { return values[row * columns + column]; }
  double operator()(Index row, Index column) const { return values[row * columns + column]; }
  std::span<double> operator[](Index row) {
    return std::span(values).subspan(row * columns, columns);
  }
  std::span<const double> operator[](Index row) const {
    return std::span(values).subspan(row * columns, columns);
  }

  [[nodiscard]] Matrix block(Index top, Index height, Index left, Index width) const;
  [[nodiscard]] Matrix top(Index height) const { return block(0, height, 0, columns); }
  [[nodiscard]] Matrix transposed() const;
  /// Subtracts the mean of each column from it, and returns those means.
  std::vector<double> centre();

  Index rows = 0, columns = 0;
  std::vector<double> values;
};

/// a b, a^T b and a b^T.
Matrix operator*(const Matrix& a, const Matrix& b);
Matrix transposed_times(const Matrix& a, const Matrix& b);
Matrix times_transposed(const Matrix& a, const Matrix& b);
/// Adds a a^T.
void add_outer_square(const Matrix& a, Matrix& sum);

/// Of a symmetric matrix: values from the largest down, and a vector in each row.
struct SymmetricEigen {
  explicit SymmetricEigen(Matrix matrix);
  std::vector<double> values;
  Matrix vectors;
};

/// matrix = left diag(values) right, for no more rows than columns.
struct SingularValues {
  explicit SingularValues(Matrix matrix);
  Matrix left;
  std::vector<double> values;
  Matrix right;
};

/// Rows v with v matrix = value v. A complex pair has two rows: the real and the imaginary part of
/// the vector of its first value.
struct Eigen {
  explicit Eigen(Matrix matrix);
  std::vector<std::complex<double>> values;
  Matrix vectors;
};

/// The rows in an orthonormal basis of their span, which keeps all inner products.
Matrix in_own_basis(Matrix rows);

/// The x with x matrix = b, for each row of b. NaN if the matrix is singular.
Matrix solve_left(Matrix matrix, Matrix b);

}  // namespace podleap
