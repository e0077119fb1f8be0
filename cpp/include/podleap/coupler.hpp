#pragma once

#include <mpi.h>

#include <cstdint>
#include <filesystem>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "podleap/host_fields.hpp"
#include "podleap/model.hpp"

namespace podleap {

enum class EventKind : std::uint8_t {
  observe,   ///< The state was only read.
  leap,      ///< The bound fields now hold the state at `time`, on probation.
  decline,   ///< A leap was due, but could not be trusted. The state was only read.
  commit,    ///< Probation has ended well: the host's output since the leap stands.
  rollback,  ///< The fields are back at `time`, where the leap began. Later output is void.
  settled,   ///< With the aim "steady": the state is within the tolerance of the steady one.
};

const char* name_of(EventKind kind);

/// What one call of Coupler::advance did. It is the same on every rank.
struct Event {
  EventKind kind = EventKind::observe;
  /// The time at which the state was read.
  double start = 0;
  /// The time of the state that the host now holds.
  double time = 0;
  /// If set, the host takes over `time` and refreshes whatever it derives from the bound fields.
  bool overwritten = false;
  /// Whether a rollback may still undo the state that the host now holds.
  bool on_probation = false;
  /// False while the model is of no use for this flow, so that a new one should be fitted.
  bool trusted = true;
  /// Marks the leap and the rollback of a replay, which tests the coupling on a stored snapshot.
  /// A host need not write output or advance passengers for such a leap: it never stands.
  bool replay = false;
  /// How far the solver missed the recording in the latest replays, over the recorded change.
  double defect = 0;
  /// With the aim "steady": the estimated distance left, relative to the state. Else infinite.
  double distance = std::numeric_limits<double>::infinity();
  /// The norm of what the modes miss of the state read, in the units of the coefficients.
  double residual = 0;
  /// The 4-norm of the state's distance from the training mean, in local standard deviations.
  double anomaly = 0;
  /// Why it happened: a short name for programs, and a sentence for people.
  std::string code;
  std::string reason;
  /// Zero while there is no model.
  int modes = 0;
  /// (1 + snapshots leapt, modes): the state read, then the forecast, one interval apart.
  std::vector<double> coefficients;
};

struct CouplerState;

/// Lets a running solver leap. The solver keeps its own loop:
///
///     dt = coupler.limit_step(t, solver.stable_dt());
///     solver.step(dt), t += dt;
///     if (coupler.due(t)) {
///       const Event& event = coupler.advance(t, t_end);
///       if (event.overwritten) t = event.time, solver.resume();
///     }
class Coupler : public HostFields {
 public:
  /// Collective. Verifies the whole folder. With MPI_COMM_NULL it needs no MPI_Init.
  Coupler(const std::filesystem::path& model, MPI_Comm comm, Engine engine = Engine::automatic);
  /// Without a model, which an empty path also means. It needs the setting "interval", and then
  /// learns a model in memory or, with the aim "steady", seeks the steady state.
  explicit Coupler(MPI_Comm comm) : Coupler({}, comm) {}
  ~Coupler() override;

  /// Collective, outside probation. Goes on with another model of the same fields and interval.
  void use_model(const std::filesystem::path& model, Engine engine = Engine::automatic);

  /// Collective. Writes the model that it has learnt, or else one of what it has seen so far.
  void save_model(const std::filesystem::path& path, bool overwrite = false);
  [[nodiscard]] int models_learnt() const;

  /// Changes one setting, alike on every rank; docs/coupling.md lists them. A switch is 0 or 1.
  /// A bad key or value is reported like a bad argument to `bind`.
  void set(const std::string& key, double value);
  void set(const std::string& key, const std::string& value);
  /// Calls `set` for each member of a JSON object.
  void load_settings(const std::filesystem::path& file);

  /// Collective and optional. Throws now what `advance` would throw about bindings and settings.
  void check();

  /// The largest step up to `dt` that reaches the next sampling time in equal steps. During
  /// probation a `dt` that is NaN or not positive counts as `reject`, and is otherwise an error.
  double limit_step(double time, double dt);

  /// Whether `time` is a sampling time. Throws if the host has stepped over one.
  bool due(double time);

  /// Collective; `time` must be due, unless a rank has called `reject`. Reads the bound fields and
  /// may overwrite them with a later state, whose probation ends by `until`, or with the state
  /// before the last leap. If it throws, the fields are as they were. The event lasts until the
  /// next call.
  const Event& advance(double time, double until = std::numeric_limits<double>::infinity());

  /// On any one rank, during probation: makes the next `advance` roll the leap back.
  void reject();

  /// Writes the forecast for any time inside the last leap into arrays with the extents of the
  /// bound ones. The polymer's go by "xx", "xy", ... It does not communicate.
  void fields_at(double time, const std::map<std::string, FieldView>& out);

  [[nodiscard]] bool on_probation() const;
  [[nodiscard]] int modes() const;
  /// The time between samples, which is that of the model's training snapshots.
  [[nodiscard]] double interval() const;

  /// For podleap's own use.
  [[nodiscard]] CouplerState& internals() const { return *self_; }

 private:
  std::unique_ptr<CouplerState> self_;
};

}  // namespace podleap
