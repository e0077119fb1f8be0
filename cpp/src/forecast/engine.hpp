#pragma once

#include "podleap/field.hpp"

namespace podleap {

/// A network maps `window` coefficient vectors to the `ahead` that follow.
struct ForecastShape {
  int modes;  // with the cosine and sine of the phase, if the flow is forced
  int window;
  int ahead;
};

/// Coefficient sequences, (members, window + calls * ahead, modes). On entry they hold each
/// member's history, then zeros and the phase of any forcing. An engine adds its predictions in
/// order.
struct Sequences {
  float* values;
  Index members;
  Index calls;

  [[nodiscard]] Index length(const ForecastShape& shape) const {
    return shape.window + calls * shape.ahead;
  }
};

/// An engine. Every call of the network reads the last `window` entries from a fresh state.
class RolloutEngine {
 public:
  virtual ~RolloutEngine() = default;
  virtual void extend(const Sequences& sequences, Index threads) = 0;
};

}  // namespace podleap
