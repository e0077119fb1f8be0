// LAPACK counts in Fortran order, so it sees the transpose of each matrix.

#include "support/matrix.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/blas.hpp"
#include "support/failure.hpp"

namespace podleap {
namespace {

Matrix multiply(const Matrix& a, bool transpose_a, const Matrix& b, bool transpose_b) {
  Matrix product(transpose_a ? a.columns : a.rows, transpose_b ? b.rows : b.columns);
  if (a.values.empty() || b.values.empty()) return product;
  blas().dgemm(CblasRowMajor, transpose_a ? CblasTrans : CblasNoTrans,
               transpose_b ? CblasTrans : CblasNoTrans, static_cast<int>(product.rows),
               static_cast<int>(product.columns),
               static_cast<int>(transpose_a ? a.rows : a.columns), 1, a.values.data(),
               static_cast<int>(a.columns), b.values.data(), static_cast<int>(b.columns), 0,
               product.values.data(), static_cast<int>(product.columns));
  return product;
}

/// Calls `routine(work, its size, status)` once to ask for that size, and then to compute.
/// Some builds of LAPACK end the process at a NaN, so none may reach it.
template <class Routine>
void with_workspace(const Matrix& matrix, const Routine& routine) {
  if (matrix.values.empty()) return;
  int size = -1, status = 0;
  if (std::ranges::all_of(matrix.values, [](double value) { return std::isfinite(value); })) {
    double wanted = 0;
    routine(&wanted, &size, &status);
    size = static_cast<int>(wanted);
    std::vector<double> work(size);
    routine(work.data(), &size, &status);
  }
  if (size < 0 || status != 0)
    refuse("cannot factorise a matrix of the state. Has the solver blown up?");
}

}  // namespace

Matrix Matrix::block(Index top, Index height, Index left, Index width) const {
  Matrix part(height, width);
  for (Index row = 0; row < height; ++row)
    std::ranges::copy((*this)[top + row].subspan(left, width), part[row].begin());
  return part;
}

Matrix Matrix::transposed() const {
  Matrix result(columns, rows);
  for (Index n = 0; n < rows * columns; ++n) result(n % columns, n / columns) = values[n];
  return result;
}

std::vector<double> Matrix::centre() {
  std::vector<double> means(columns);
  for (Index row = 0; row < rows; ++row)
    std::ranges::transform(means, (*this)[row], means.begin(), std::plus());
  for (double& mean : means) mean /= static_cast<double>(rows);
  for (Index row = 0; row < rows; ++row)
    std::ranges::transform((*this)[row], means, (*this)[row].begin(), std::minus());
  return means;
}

Matrix operator*(const Matrix& a, const Matrix& b) { return multiply(a, false, b, false); }
Matrix transposed_times(const Matrix& a, const Matrix& b) { return multiply(a, true, b, false); }
Matrix times_transposed(const Matrix& a, const Matrix& b) { return multiply(a, false, b, true); }

void add_outer_square(const Matrix& a, Matrix& sum) {
  const int rows = static_cast<int>(a.rows), columns = static_cast<int>(a.columns);
  blas().dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, rows, columns, 1, a.values.data(), columns,
               1, sum.values.data(), rows);
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < i; ++j) sum(j, i) = sum(i, j);
  }
}

SymmetricEigen::SymmetricEigen(Matrix matrix)
    : values(matrix.rows), vectors(matrix.rows, matrix.rows) {
  const int size = static_cast<int>(matrix.rows), integer_count = 3 + 5 * size;
  std::vector<int> integers(integer_count);
  with_workspace(matrix, [&](double* work, const int* length, int* status) {
    blas().dsyevd("V", "U", &size, matrix.values.data(), &size, values.data(), work, length,
                  integers.data(), &integer_count, status, 1, 1);
  });
  std::ranges::reverse(values);
  for (Index row = 0; row < size; ++row)
    std::ranges::copy(matrix[size - 1 - row], vectors[row].begin());
}

SingularValues::SingularValues(Matrix matrix)
    : left(matrix.rows, std::min(matrix.rows, matrix.columns)),
      values(left.columns),
      right(left.columns, matrix.columns) {
  const int rows = static_cast<int>(matrix.rows), columns = static_cast<int>(matrix.columns),
            rank = std::min(rows, columns);
  with_workspace(matrix, [&](double* work, const int* length, int* status) {
    blas().dgesvd("S", "S", &columns, &rows, matrix.values.data(), &columns, values.data(),
                  right.values.data(), &columns, left.values.data(), &rank, work, length, status, 1,
                  1);
  });
}

Eigen::Eigen(Matrix matrix) : vectors(matrix.rows, matrix.rows) {
  const int size = static_cast<int>(matrix.rows);
  std::vector<double> real(size), imaginary(size);
  with_workspace(matrix, [&](double* work, const int* length, int* status) {
    blas().dgeev("N", "V", &size, matrix.values.data(), &size, real.data(), imaginary.data(),
                 nullptr, &size, vectors.values.data(), &size, work, length, status, 1, 1);
  });
  for (Index n = 0; n < size; ++n) values.emplace_back(real[n], imaginary[n]);
}

Matrix in_own_basis(Matrix rows) {
  const int count = static_cast<int>(rows.rows), length = static_cast<int>(rows.columns);
  std::vector<double> factors(count);
  with_workspace(rows, [&](double* work, const int* size, int* status) {
    blas().dgeqrf(&length, &count, rows.values.data(), &length, factors.data(), work, size, status);
  });
  Matrix triangle = rows.block(0, count, 0, std::min(count, length));
  for (Index row = 0; row + 1 < triangle.columns; ++row)
    std::ranges::fill(triangle[row].subspan(row + 1), 0);
  return triangle;
}

Matrix solve_left(Matrix matrix, Matrix b) {
  const int size = static_cast<int>(matrix.rows), count = static_cast<int>(b.rows);
  std::vector<int> pivots(size);
  int status = 0;
  if (size > 0)
    blas().dgesv(&size, &count, matrix.values.data(), &size, pivots.data(), b.values.data(), &size,
                 &status);
  if (status != 0) std::ranges::fill(b.values, std::numeric_limits<double>::quiet_NaN());
  return b;
}

}  // namespace podleap
