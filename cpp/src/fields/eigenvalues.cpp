#include "fields/eigenvalues.hpp"

#include <algorithm>

#include "simd/tensor_kernels.hpp"

namespace podleap {

Eigenvalues::Eigenvalues(const Tensors& tensors)
    : tensors_(tensors), size_(tensors.components == 3 ? 2 : 3) {
  const auto [first, stride, components, count] = tensors_;
  if (components == 6) {
    simd::tensor_kernels().split_spatial(first, stride, count, systems_);
    return;
  }
  simd::tensor_kernels().split_planar(first, stride, count, values(0), values(1));
  if (components == 4) std::copy_n(first + 3 * stride, count, values(2));
}

void Eigenvalues::put_back() {
  const auto [first, stride, components, count] = tensors_;
  if (components == 6) {
    simd::tensor_kernels().rebuild_spatial(first, stride, count, systems_);
    return;
  }
  simd::tensor_kernels().rebuild_planar(first, stride, count, values(0), values(1));
  if (components == 4) std::copy_n(values(2), count, first + 3 * stride);
}

}  // namespace podleap
