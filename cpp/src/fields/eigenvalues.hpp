#pragma once

#include <array>
#include <span>

#include "jacobi.hpp"
#include "podleap/field.hpp"

namespace podleap {

/// Symmetric tensors of 3, 4 or 6 components, in the order of `polymer_components`.
/// Component c of tensor i is values[c * stride + i].
struct Tensors {
  double* values;
  Index stride;
  int components;
  Index count;
};

/// The eigenvalues of a few tensors, to be changed and put back.
class Eigenvalues {
 public:
  static constexpr Index most_tensors = numerics::Eigensystems<double>::most;

  explicit Eigenvalues(const Tensors& tensors);
  void put_back();

  /// Calls `change` with the first eigenvalue of every tensor, then the second, and so on.
  template <class Change>
  void change_all(const Change& change) {
    for (int k = 0; k < size_; ++k)
      change(std::span(values(k), most_tensors).first(tensors_.count));
  }

  /// Calls `change` with all eigenvalues of one tensor at a time.
  template <class Change>
  void change_each(const Change& change) {
    for (Index i = 0; i < tensors_.count; ++i) {
      std::array<double, 3> own{};
      for (int k = 0; k < size_; ++k) own[k] = values(k)[i];
      change(std::span(own).first(size_));
      for (int k = 0; k < size_; ++k) values(k)[i] = own[k];
    }
  }

 private:
  double* values(int k) { return systems_.tensor[numerics::component[k][k]]; }

  numerics::Eigensystems<double> systems_;  // Its vectors serve only tensors with 6 components.
  Tensors tensors_;
  int size_;
};

/// Calls `change` with Eigenvalues that together cover the tensors, and puts them back.
template <class Change>
void change_eigenvalues(Tensors tensors, const Change& change) {
  for (Index left = tensors.count; left > 0;
       left -= tensors.count, tensors.values += tensors.count) {
    tensors.count = left < Eigenvalues::most_tensors ? left : Eigenvalues::most_tensors;
    Eigenvalues eigenvalues(tensors);
    change(eigenvalues);
    eigenvalues.put_back();
  }
}

}  // namespace podleap
