#pragma once

#include <span>
#include <vector>

#include "podleap/field.hpp"

namespace podleap {

/// Draws a recorded state that is like a given one.
///
/// Plain nearest neighbours favour central states, and lose up to a third of the variance. So the
/// kernel is balanced to be doubly stochastic: over many draws, every state comes up equally often.
class Neighbours {
 public:
  /// `features` is (states, width), and `rows` says where each state lies in the recording, in
  /// increasing order. States at most `too_close` rows apart are not each other's neighbours.
  Neighbours(std::span<const float> features, std::vector<Index> rows, Index too_close);

  /// The row of a neighbour. `own_row` is that of the given state, or negative if it is not a
  /// recorded one. `chance` is uniform in [0, 1).
  Index draw(std::span<const float> features, Index own_row, double chance);

 private:
  /// In squared distances: the width of a state's kernel, and where it is cut off.
  struct Reach {
    float width;
    float radius;
  };
  struct Link {
    Index state;
    double weight;
  };

  void measure(std::span<const float> features, Index own_row);
  Reach reach();
  void link(const Reach& own);
  void balance(std::span<const float> features);

  std::vector<Index> rows_;
  Index too_close_, width_;
  std::vector<float> columns_;  // the features, transposed in tiles of states
  std::vector<Reach> reaches_;
  std::vector<double> scalings_;
  std::vector<float> distances_, nearest_;
  std::vector<Link> links_;
};

}  // namespace podleap
