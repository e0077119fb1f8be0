#include "poisson.hpp"

#include <cblas.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>

#include "podleap/error.hpp"

// The jet is built only into the wheel, whose private OpenBLAS prefixes its symbols.
extern "C" int scipy_LAPACKE_dsyevd(int layout, char job, char triangle, int size, double* matrix,
                                    int stride, double* eigenvalues);

namespace jet {
namespace {

/// product (rows, columns) = left, or its transpose, times right (inner, columns)
template <class Real>
void multiply(CBLAS_TRANSPOSE transpose, int rows, int columns, int inner, const Real* left,
              const Real* right, Real* product) {
  const auto call = [&](auto gemm) {
    gemm(CblasRowMajor, transpose, CblasNoTrans, rows, columns, inner, 1, left, inner, right,
         columns, 0, product, columns);
  };
  if constexpr (sizeof(Real) == 4) {
    call(scipy_cblas_sgemm);
  } else {
    call(scipy_cblas_dgemm);
  }
}

}  // namespace

template <class Real>
Poisson<Real>::Spectrum::Spectrum(const Axis& axis, MPI_Comm comm) : eigenvalues(axis.cells()) {
  scipy_openblas_set_num_threads(1);  // Ranks own the cores.
  const int n = axis.cells();
  std::vector<double> matrix(static_cast<std::size_t>(n) * n);
  // Scaling by sqrt(width) makes the operator symmetric. On a boundary phi has no normal gradient.
  for (int face = axis.periodic() ? 0 : 1; face < n; ++face) {
    for (const auto& [a, b] : {std::pair{face, (face + n - 1) % n}, {(face + n - 1) % n, face}}) {
      matrix[a * n + a] -= 1 / (axis.gap(face) * axis.width(a));
      matrix[a * n + b] += 1 / (axis.gap(face) * std::sqrt(axis.width(a) * axis.width(b)));
    }
  }
  if (scipy_LAPACKE_dsyevd(CblasRowMajor, 'V', 'U', n, matrix.data(), n, eigenvalues.data()) != 0) {
    throw podleap::Error("the jet's Poisson operator cannot be diagonalised. Check the grid.");
  }
  eigenvalues.back() = 0;
  // Ranks on unlike processors could choose other signs, or other vectors for a double eigenvalue.
  MPI_Bcast(matrix.data(), n * n, MPI_DOUBLE, 0, comm);

  to_modes.resize(matrix.size());
  from_modes.resize(matrix.size());
  for (int j = 0; j < n; ++j) {
    for (int m = 0; m < n; ++m) {
      to_modes[j * n + m] = static_cast<Real>(matrix[j * n + m] * std::sqrt(axis.width(j)));
      from_modes[m * n + j] = static_cast<Real>(matrix[j * n + m] / std::sqrt(axis.width(j)));
    }
  }
}

template <class Real>
Poisson<Real>::Poisson(InstructionSet set, const Grid& grid, const Slab& slab,
                       Neighbours& neighbours)
    : set_(set),
      slab_(slab),
      ny_(grid.y.cells()),
      nz_(grid.z.cells()),
      neighbours_(neighbours),
      y_(grid.y, neighbours.comm()),
      z_(grid.z, neighbours.comm()),
      lower_(slab.cells),
      inverse_pivot_(row(-1, nz_)),
      upper_(row(-1, nz_)),
      values_(row(-1, nz_)),
      spare_(row(-1, nz_)) {
  factorise(grid.x);
  if (grid.x.periodic()) prepare_ring(grid.x);
}

/// As if both ends of x were closed.
template <class Real>
void Poisson<Real>::factorise(const Axis& x) {
  for (int k = 0; k < nz_; ++k) {
    std::vector<double> upper(ny_, 0);
    for (int i = 0; i < slab_.first + slab_.cells; ++i) {
      const int local = i - slab_.first;
      const bool last = i == x.cells() - 1;
      const double west = i == 0 ? 0 : 1 / (x.gap(i) * x.width(i));
      const double east = last ? 0 : 1 / (x.gap(i + 1) * x.width(i));
      if (local >= 0) lower_[local] = static_cast<Real>(west);
      for (int m = 0; m < ny_; ++m) {
        // phi is fixed only up to a constant, so pin its mean in the last plane to zero.
        const bool pinned = last && m == ny_ - 1 && k == nz_ - 1;
        const double pivot = y_.eigenvalues[m] + z_.eigenvalues[k] - west - east - west * upper[m];
        const double inverse = pinned ? 0 : 1 / pivot;
        upper[m] = east * inverse;
        if (local < -1) continue;
        inverse_pivot_[row(local, k) + m] = static_cast<Real>(inverse);
        upper_[row(local, k) + m] = static_cast<Real>(upper[m]);
      }
    }
  }
}

// Joining the ends adds b (phi_last - phi_first) to the closed operator. By Sherman and Morrison,
// phi = y - z (y_last - y_first)/(1 + z_last - z_first), where y and z are its answers to the
// divergence and to b.
template <class Real>
void Poisson<Real>::prepare_ring(const Axis& x) {
  for (int k = 0; k < nz_; ++k) {
    if (slab_.is_first) std::fill_n(&values_[row(0, k)], ny_, 1 / (x.gap(0) * x.width(0)));
    if (slab_.is_last) {
      std::fill_n(&values_[row(slab_.cells - 1, k)], ny_, -1 / (x.gap(0) * x.width(-1)));
    }
  }
  solve_closed();
  ring_response_ = values_;
  for (const Real jump : jumps_across_ends()) ring_gain_.push_back(1 / (1 + jump));
}

/// The last row minus the first, for every mode.
template <class Real>
std::vector<Real>& Poisson<Real>::jumps_across_ends() {
  jumps_.assign(static_cast<std::size_t>(nz_) * ny_, 0);
  for (int mode = 0; mode < nz_ * ny_; ++mode) {
    const int k = mode / ny_, m = mode % ny_;
    if (slab_.is_last) jumps_[mode] += values_[row(slab_.cells - 1, k) + m];
    if (slab_.is_first) jumps_[mode] -= values_[row(0, k) + m];
  }
  neighbours_.reduce(jumps_.data(), nz_ * ny_, sizeof(Real) == 4 ? MPI_FLOAT : MPI_DOUBLE, MPI_SUM);
  return jumps_;
}

template <class Real>
void Poisson<Real>::close_ring() {
  std::vector<Real>& jumps = jumps_across_ends();
  for (std::size_t mode = 0; mode < jumps.size(); ++mode) jumps[mode] *= ring_gain_[mode];
  for (int k = 0; k < nz_; ++k) {
    const Real* jump = &jumps[static_cast<std::size_t>(k) * ny_];
    for (int i = -1; i < slab_.cells; ++i) {
      for (int m = 0; m < ny_; ++m)
        values_[row(i, k) + m] -= ring_response_[row(i, k) + m] * jump[m];
    }
    for (int m = 0; m < ny_ && slab_.is_first; ++m) {
      values_[row(-1, k) + m] = values_[row(0, k) + m] + jump[m];
    }
  }
}

/// The sweeps pass from rank to rank, so they round alike on any number of ranks. Each mode in z
/// moves on as soon as it is done, so that the ranks work at the same time.
template <class Real>
void Poisson<Real>::sweep(bool forward) {
  const int nx = slab_.cells;
  const std::size_t bytes = ny_ * sizeof(Real);

  const Side from = forward ? Side::upstream : Side::downstream;
  const Side to = forward ? Side::downstream : Side::upstream;
  const bool starts = forward ? slab_.is_first : slab_.is_last;
  const bool ends = forward ? slab_.is_last : slab_.is_first;
  for (int k = 0; k < nz_; ++k) {
    Real* incoming = &values_[row(forward ? -1 : nx, k)];
    if (starts) {
      std::fill_n(incoming, ny_, 0);
    } else {
      neighbours_.receive(from, incoming, bytes);
    }
    neighbours_.wait();
    const Tridiagonal<Real> system{.nx = nx,
                                   .ny = ny_,
                                   .lower = lower_.data(),
                                   .inverse_pivot = &inverse_pivot_[row(0, k)],
                                   .upper = &upper_[row(0, k)],
                                   .values = &values_[row(0, k)]};
    with_kernels<PressureKernels, Real>(set_, [&](auto kernels) {
      forward ? kernels.eliminate(system) : kernels.substitute(system);
    });
    if (!ends) neighbours_.send(to, &values_[row(forward ? nx - 1 : 0, k)], bytes);
  }
  neighbours_.wait();
}

template <class Real>
void Poisson<Real>::solve_closed() {
  sweep(true);
  sweep(false);
}

template <class Real>
void Poisson<Real>::transform(const std::vector<Real>& along_y, const std::vector<Real>& along_z) {
  const int rows = slab_.cells + 2;
  multiply(CblasNoTrans, nz_ * rows, ny_, ny_, values_.data(), along_y.data(), spare_.data());
  if (nz_ == 1) return values_.swap(spare_);
  multiply(CblasTrans, nz_, rows * ny_, nz_, along_z.data(), spare_.data(), values_.data());
}

template <class Real>
void Poisson<Real>::project(const Mesh<Real>& mesh, const PlanesView<Real>& state) {
  const bool ring = !ring_gain_.empty();
  with_kernels<PressureKernels, Real>(set_, [&](auto kernels) {
    kernels.divergence(mesh, state, values_.data());
    transform(y_.to_modes, z_.to_modes);
    solve_closed();
    if (ring) close_ring();
    transform(y_.from_modes, z_.from_modes);
    kernels.subtract_gradient(mesh, values_.data(), slab_.is_first && !ring ? 1 : 0, state);
  });
}

template class Poisson<float>;
template class Poisson<double>;

}  // namespace jet
