// A Coupler leaps with models that exist only in memory, and goes on from one to the next.

#include <cmath>

#include "check.hpp"
#include "leap/coupler_state.hpp"
#include "support/json.hpp"

using namespace podleap;

namespace {

/// Two values that turn about zero are their own coefficients.
struct TwoModes final : FieldRows {
  template <class Real>
  static std::vector<Real> made(const std::string& name, Index row) {
    if (name == "modes") return {Real(row == 0), Real(row == 1)};
    return std::vector<Real>(2, Real(name.ends_with("weights")));
  }
  void read(const std::string& name, Index row, const StateMap&,
            std::vector<float>& values) const override {
    values = made<float>(name, row);
  }
  void read(const std::string& name, Index row, const StateMap&,
            std::vector<double>& values) const override {
    values = made<double>(name, row);
  }
};

ReducedModel turning_by(double angle) {
  constexpr Index rows = 40;
  ReducedModel model;
  model.layout.fields = {{.name = "q", .shape = {2}, .group = "default", .polymer = ""}};
  model.interval = 1;
  model.calibration = {.trajectory_snapshots = 100,
                       .largest_error = 0.05,
                       .largest_norm = 2,
                       .largest_residual = 0.05,
                       .largest_change = 2};
  model.rows = std::make_shared<TwoModes>();
  model.forecaster =
      Forecaster(Json::parse(R"({"modes": 2, "window": 1, "ahead": 1, "forcing": null,
      "layers": [{"type": "flatten"}, {"type": "linear", "outputs": 2}]})"));
  const auto cosine = static_cast<float>(std::cos(angle)),
             sine = static_cast<float>(std::sin(angle));
  model.forecaster.parameters = {cosine, -sine, sine, cosine, 0, 0};
  std::vector<double> states, times;
  for (double time = 0; time < rows; ++time) {
    states.insert(states.end(), {std::cos(angle * time), std::sin(angle * time)});
    times.push_back(time);
  }
  model.stored_coefficients = states;
  model.series = RecordedSeries(2, states, times, {{.first = 0, .held_out = rows, .end = rows}});
  return model;
}

}  // namespace

int main() {
  std::array<double, 2> q{1, 0};
  Coupler coupler("", MPI_COMM_NULL);
  coupler.bind("q", {q.data(), {2}});
  double time = 0, phase = 0;
  for (const double angle : {0.3, 0.5}) {
    coupler.internals().use_model(turning_by(angle));
    const double until = time + 400;
    int steps = 0;
    for (; time < until; ++steps) {
      q = {q[0] * std::cos(angle) - q[1] * std::sin(angle),
           q[0] * std::sin(angle) + q[1] * std::cos(angle)};
      time = coupler.advance(time + 1, until).time;
    }
    phase += 400 * angle;
    CHECK(steps < 60);
    CHECK(std::hypot(q[0] - std::cos(phase), q[1] - std::sin(phase)) < 1e-3);
  }
  return failures;
}
