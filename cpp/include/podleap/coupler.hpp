#pragma once

#include <mpi.h>

#include <cstdint>
#include <filesystem>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "podleap/host_fields.hpp"
#include "podleap/model.hpp"

namespace podleap {

enum class EventKind : std::uint8_t {
  observe,  ///< The state was only read.
  leap,     ///< The bound fields now hold the state at `time`.
  decline,  ///< A leap was due, but its forecast could not be used. The state was only read.
};

/// What one call of Coupler::advance did. It is the same on every rank.
struct Event {
  EventKind kind = EventKind::observe;
  /// The time at which the state was read.
  double start = 0;
  /// The time of the state that the host now holds.
  double time = 0;
  /// If set, the host takes over `time` and refreshes whatever it derives from the bound fields.
  bool overwritten = false;
  /// The norm of what the modes miss of the state read, in the units of the coefficients.
  double residual = 0;
  std::string reason;
  /// (1 + snapshots leapt, modes): the state read, then the forecast, one interval apart.
  std::vector<double> coefficients;
};

/// Lets a running solver leap. The solver keeps its own loop:
///
///     dt = coupler.limit_step(t, solver.stable_dt());
///     solver.step(dt), t += dt;
///     if (coupler.due(t)) {
///       const Event event = coupler.advance(t, t_end);
///       if (event.overwritten) t = event.time, solver.resume();
///     }
class Coupler : public HostFields {
 public:
  /// Collective. Verifies the whole folder. With MPI_COMM_NULL it needs no MPI_Init.
  Coupler(const std::filesystem::path& model, MPI_Comm comm, Engine engine = Engine::automatic);
  ~Coupler();

  /// Changes one setting, alike on every rank; docs/coupling.md lists them. A switch is 0 or 1.
  /// A bad key or value is reported like a bad argument to `bind`.
  void set(const std::string& key, double value);
  void set(const std::string& key, const std::string& value);
  /// Calls `set` for each member of a JSON object.
  void load_settings(const std::filesystem::path& file);

  /// Collective and optional. Throws now what `advance` would throw about bindings and settings.
  void check();

  /// The largest step up to `dt` that reaches the next sampling time in equal steps.
  double limit_step(double time, double dt);

  /// Whether `time` is a sampling time. Throws if the host has stepped over one.
  bool due(double time);

  /// Collective; `time` must be due. Reads the bound fields and may overwrite them with a later
  /// state, never past `until`. If it throws, the fields are as they were.
  Event advance(double time, double until = std::numeric_limits<double>::infinity());

  [[nodiscard]] int modes() const;
  /// The time between samples, which is that of the model's training snapshots.
  [[nodiscard]] double interval() const;

 private:
  struct Implementation;
  std::unique_ptr<Implementation> self_;
};

}  // namespace podleap
