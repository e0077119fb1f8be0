#include "poisson.hpp"

#include <cblas.h>

#include <cmath>
#include <cstddef>

#include "podleap/error.hpp"

// The jet is built only into the wheel, whose private OpenBLAS prefixes its symbols.
extern "C" int scipy_LAPACKE_dstev(int layout, char job, int size, double* diagonal,
                                   double* off_diagonal, double* vectors, int stride);

namespace jet {
namespace {

template <class Real>
void multiply(int rows, int size, const Real* left, const Real* square, Real* product) {
  const auto call = [&](auto gemm) {
    gemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, rows, size, size, 1, left, size, square, size,
         0, product, size);
  };
  if constexpr (sizeof(Real) == 4) {
    call(scipy_cblas_sgemm);
  } else {
    call(scipy_cblas_dgemm);
  }
}

/// 1/gap across face i, or 0 on the boundary, where phi has no normal gradient.
double conductance(const Axis& axis, int i) {
  return i == 0 || i == axis.cells() ? 0 : 1 / axis.gap(i);
}

}  // namespace

template <class Real>
Poisson<Real>::Poisson(const Axis& x, const Axis& y, const Slab& slab, Neighbours& neighbours)
    : slab_(slab),
      ny_(y.cells()),
      neighbours_(neighbours),
      cells_(static_cast<std::size_t>(slab.cells + 1) * ny_),
      modes_(static_cast<std::size_t>(slab.cells + 2) * ny_) {
  scipy_openblas_set_num_threads(1);  // Ranks own the cores.
  factorise(x, diagonalise(y));
}

/// Fills the transforms and returns the eigenvalues of d2/dy2, the zero one last.
template <class Real>
std::vector<double> Poisson<Real>::diagonalise(const Axis& y) {
  const std::size_t ny = ny_;
  // Scaling by sqrt(width) makes the operator symmetric.
  std::vector<double> eigenvalues(ny), off_diagonal(ny), vectors(ny * ny);
  for (int j = 0; j < ny_; ++j) {
    eigenvalues[j] = -(conductance(y, j) + conductance(y, j + 1)) / y.width(j);
    off_diagonal[j] = conductance(y, j + 1) / std::sqrt(y.width(j) * y.width(j + 1));
  }
  if (scipy_LAPACKE_dstev(CblasRowMajor, 'V', ny_, eigenvalues.data(), off_diagonal.data(),
                          vectors.data(), ny_) != 0) {
    throw podleap::Error("the jet's Poisson operator cannot be diagonalised. Check the y grid.");
  }
  eigenvalues.back() = 0;
  // Ranks on unlike processors could choose opposite signs.
  MPI_Bcast(vectors.data(), ny_ * ny_, MPI_DOUBLE, 0, neighbours_.comm());

  to_modes_.resize(ny * ny);
  from_modes_.resize(ny * ny);
  for (int j = 0; j < ny_; ++j) {
    for (int m = 0; m < ny_; ++m) {
      to_modes_[j * ny + m] = static_cast<Real>(vectors[j * ny + m] * std::sqrt(y.width(j)));
      from_modes_[m * ny + j] = static_cast<Real>(vectors[j * ny + m] / std::sqrt(y.width(j)));
    }
  }
  return eigenvalues;
}

template <class Real>
void Poisson<Real>::factorise(const Axis& x, const std::vector<double>& eigenvalues) {
  std::vector<double> upper(ny_, 0);
  for (int i = 0; i < slab_.first + slab_.cells; ++i) {
    const double west = conductance(x, i) / x.width(i), east = conductance(x, i + 1) / x.width(i);
    const bool owned = i >= slab_.first;
    if (i == slab_.first) upper_.assign(upper.begin(), upper.end());
    if (owned) lower_.push_back(static_cast<Real>(west));
    for (int m = 0; m < ny_; ++m) {
      // phi is fixed only up to a constant, so pin its mean in the last column to zero.
      const bool pinned = i == x.cells() - 1 && m == ny_ - 1;
      const double inverse = pinned ? 0 : 1 / (eigenvalues[m] - west - east - west * upper[m]);
      upper[m] = east * inverse;
      if (!owned) continue;
      inverse_pivot_.push_back(static_cast<Real>(inverse));
      upper_.push_back(static_cast<Real>(upper[m]));
    }
  }
}

template <class Real>
void Poisson<Real>::project(InstructionSet set, const Mesh<Real>& mesh,
                            const PlanesView<Real>& state) {
  const int nx = slab_.cells;
  const auto row = [&](std::ptrdiff_t i) { return modes_.data() + (i + 1) * ny_; };
  const std::size_t row_bytes = ny_ * sizeof(Real);
  const Tridiagonal<Real> system{.nx = nx,
                                 .ny = ny_,
                                 .lower = lower_.data(),
                                 .inverse_pivot = inverse_pivot_.data(),
                                 .upper = upper_.data() + ny_,
                                 .values = row(0)};
  with_kernels<PressureKernels, Real>(set, [&](auto kernels) {
    kernels.divergence(mesh, state, cells_.data());
    multiply(nx, ny_, cells_.data(), to_modes_.data(), row(0));

    // The sweeps pass from rank to rank, so they round alike on any number of ranks.
    neighbours_.receive(Side::upstream, row(-1), row_bytes);
    neighbours_.wait();
    kernels.eliminate(system);
    neighbours_.send(Side::downstream, row(nx - 1), row_bytes);
    neighbours_.receive(Side::downstream, row(nx), row_bytes);
    neighbours_.wait();
    kernels.substitute(system);
    neighbours_.send(Side::upstream, row(0), row_bytes);
    neighbours_.wait();

    multiply(nx + 1, ny_, row(-1), from_modes_.data(), cells_.data());
    kernels.subtract_gradient(mesh, cells_.data(), slab_.at_inlet ? 1 : 0, state);
  });
}

template class Poisson<float>;
template class Poisson<double>;

}  // namespace jet
