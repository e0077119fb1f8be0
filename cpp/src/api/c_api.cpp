#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "api/deferring.hpp"
#include "fields/layout.hpp"
#include "fields/polymer.hpp"
#include "mpi/same_mpi.hpp"
#include "podleap/podleap.h"
#include "podleap/podleap.hpp"
#include "support/failure.hpp"

struct podleap_handle {
  std::unique_ptr<podleap::HostFields> host;
};

namespace {

using namespace podleap;

thread_local std::string last_error;

template <class Action>
int status_of(const Action& action) noexcept {
  try {
    action();
    return PODLEAP_SUCCESS;
  } catch (const std::exception& error) {
    last_error = error.what();
  } catch (...) {
    last_error = "unknown failure";
  }
  return PODLEAP_ERROR;
}

template <class Value>
Value* given(Value* pointer, const char* name) {
  if (pointer == nullptr) refuse("the argument `", name, "` is NULL.");
  return pointer;
}

template <class Host>
Host* is(podleap_handle* handle) {
  if (handle == nullptr) refuse("the handle is NULL: it was never opened, or opening it failed.");
  return dynamic_cast<Host*>(handle->host.get());
}

template <class Host>
Host& as(podleap_handle* handle) {
  Host* host = is<Host>(handle);
  if (host == nullptr) refuse("this call does not apply to this kind of handle.");
  return *host;
}

/// For calls that a Coupler shares with `Other`.
template <class Other, class Action>
int with_coupler_or(podleap_handle* handle, const Action& action) {
  return status_of([&] {
    is<Coupler>(handle) != nullptr ? action(as<Coupler>(handle)) : action(as<Other>(handle));
  });
}

/// For calls whose failure waits for the next collective one.
template <class Action>
int deferring(podleap_handle* handle, const Action& action) {
  return status_of([&] {
    auto& host = as<HostFields>(handle);
    report_failure_of(host, [&] { action(host); });
  });
}

/// For a collective call. A missing pointer on one rank fails it on all.
template <class Host, class Action>
int collective(podleap_handle* handle, const void* pointer, const char* name,
               const Action& action) {
  return status_of([&] {
    if (pointer == nullptr) report_failure_of(as<Host>(handle), [&] { given(pointer, name); });
    action(as<Host>(handle));
  });
}

template <class Host, class Make>
int open(podleap_handle** handle, const Make& make) {
  return status_of([&] {
    *given(handle, "handle") = nullptr;
    *handle = new podleap_handle{std::unique_ptr<Host>(make())};
  });
}

Engine engine_of(const char* name) {
  return name == nullptr ? Engine::automatic : engine_named(name);
}

FieldView view_of(const podleap_view* pointer) {
  const podleap_view& view = *given(pointer, "view");
  if (view.axes < 1 || view.axes > 3)
    refuse("a view has ", view.axes, " axes, but a field has 1 to 3.");
  const std::vector<Index> extents(view.extents, view.extents + view.axes);
  std::vector<Index> strides(view.strides, view.strides + view.axes);
  if (std::ranges::count(strides, 0) == view.axes) strides.clear();
  if (view.scalar == PODLEAP_FLOAT32) return {static_cast<float*>(view.data), extents, strides};
  if (view.scalar == PODLEAP_FLOAT64) return {static_cast<double*>(view.data), extents, strides};
  refuse("a view's scalar must be PODLEAP_FLOAT32 or PODLEAP_FLOAT64.");
}

Placement placement_of(const podleap_placement* given_place, const FieldView& view) {
  Placement placement;
  if (given_place == nullptr) return placement;
  const auto [offset, indices, group, weights] = *given_place;
  if (offset != nullptr) placement.offset.assign(offset, offset + view.extents.size());
  if (indices != nullptr)
    placement.indices.emplace(indices, indices + std::max<Index>(product(view.extents), 0));
  if (group != nullptr) placement.group = group;
  if (weights != nullptr) placement.weights = view_of(weights);
  return placement;
}

Coupler* optional_coupler(podleap_handle* handle) {
  return handle == nullptr ? nullptr : &as<Coupler>(handle);
}

}  // namespace

const char* podleap_last_error() { return last_error.c_str(); }

int podleap_refuse(const char* message) {
  return status_of([&] { refuse(given(message, "message")); });
}

int podleap_coupler_open(podleap_handle** coupler, const char* model, MPI_Comm comm,
                         const char* engine) {
  return open<Coupler>(
      coupler, [&] { return new Coupler(model == nullptr ? "" : model, comm, engine_of(engine)); });
}

int podleap_model_open(podleap_handle** model, const char* path, MPI_Comm comm,
                       const char* engine) {
  return open<Model>(model,
                     [&] { return new Model(given(path, "path"), comm, engine_of(engine)); });
}

int podleap_recorder_open(podleap_handle** recorder, const char* path, MPI_Comm comm,
                          double interval, const double* start, int scalar, int if_present) {
  const RecorderOptions options{
      .interval = interval,
      .start = start == nullptr ? std::nullopt : std::optional(*start),
      .scalar = scalar == PODLEAP_FLOAT32 ? Scalar::float32 : Scalar::float64,
      .overwrite = (if_present & PODLEAP_OVERWRITE) != 0,
      .resume = (if_present & PODLEAP_RESUME) != 0};
  return open<Recorder>(recorder, [&] { return new Recorder(given(path, "path"), comm, options); });
}

int podleap_checkpoint_open(podleap_handle** checkpoint, const char* path, MPI_Comm comm) {
  return open<Checkpoint>(checkpoint, [&] { return new Checkpoint(given(path, "path"), comm); });
}

int podleap_open_from_fortran(podleap_handle** handle, const char* kind, const char* path,
                              const MPI_Fint* comm, const char* engine, double interval,
                              const double* start, int scalar, int if_present) {
  if (comm != nullptr && status_of(check_running_mpi) != PODLEAP_SUCCESS) return PODLEAP_ERROR;
  MPI_Comm ranks = comm == nullptr ? MPI_COMM_NULL : MPI_Comm_f2c(*comm);
  const std::string_view wanted = kind;
  if (wanted == "coupler") return podleap_coupler_open(handle, path, ranks, engine);
  if (wanted == "model") return podleap_model_open(handle, path, ranks, engine);
  if (wanted == "checkpoint") return podleap_checkpoint_open(handle, path, ranks);
  return podleap_recorder_open(handle, path, ranks, interval, start, scalar, if_present);
}

void podleap_close(podleap_handle* handle) { delete handle; }

int podleap_bind(podleap_handle* handle, const char* name, const podleap_view* view,
                 const podleap_placement* placement) {
  return deferring(handle, [&](HostFields& host) {
    const FieldView field = view_of(view);
    host.bind(given(name, "name"), field, placement_of(placement, field));
  });
}

int podleap_carry(podleap_handle* handle, const char* name, const podleap_view* view,
                  const podleap_placement* placement) {
  return deferring(handle, [&](HostFields& host) {
    const FieldView field = view_of(view);
    host.carry(given(name, "name"), field, placement_of(placement, field));
  });
}

int podleap_bind_polymer(podleap_handle* handle, const podleap_polymer* polymer, int count,
                         const podleap_view* components, const podleap_placement* placement) {
  return deferring(handle, [&](HostFields& host) {
    check_components(count);
    PolymerForm form(
        polymer_variable_named(given(given(polymer, "polymer")->variable, "variable")));
    form.extensibility = polymer->extensibility;
    if (polymer->modulus != 0) form.modulus = polymer->modulus;
    if (polymer->rest != 0) form.rest = polymer->rest;
    const auto optional = [&](int c) {
      return c < count ? std::optional(view_of(components + c)) : std::nullopt;
    };
    const PolymerViews views{.xx = view_of(components),
                             .xy = view_of(components + 1),
                             .yy = view_of(components + 2),
                             .zz = optional(3),
                             .xz = optional(4),
                             .yz = optional(5)};
    host.bind_polymer(form, views, placement_of(placement, views.xx));
  });
}

int podleap_fail(podleap_handle* handle, const char* message) {
  return deferring(handle, [&](HostFields&) { refuse(given(message, "message")); });
}

int podleap_check(podleap_handle* handle) {
  return with_coupler_or<Recorder>(handle, [](auto& host) { host.check(); });
}

int podleap_limit_step(podleap_handle* handle, double time, double* dt) {
  return with_coupler_or<Recorder>(
      handle, [&](auto& host) { *dt = host.limit_step(time, *given(dt, "dt")); });
}

int podleap_due(podleap_handle* handle, double time, int* due) {
  return with_coupler_or<Recorder>(handle,
                                   [&](auto& host) { *given(due, "due") = host.due(time); });
}

int podleap_set(podleap_handle* handle, const char* key, const char* value) {
  return deferring(handle, [&](HostFields&) {
    const auto set = [&](auto& host) { host.set(given(key, "key"), given(value, "value")); };
    is<Coupler>(handle) != nullptr ? set(as<Coupler>(handle)) : set(as<Model>(handle));
  });
}

int podleap_load_settings(podleap_handle* coupler, const char* file) {
  return deferring(coupler,
                   [&](HostFields&) { as<Coupler>(coupler).load_settings(given(file, "file")); });
}

int podleap_advance(podleap_handle* coupler, double time, double until, podleap_event* event) {
  return collective<Coupler>(coupler, event, "event", [&](Coupler& host) {
    const Event& done = host.advance(time, until);
    *given(event, "event") = {
        .kind = static_cast<int>(done.kind),
        .overwritten = done.overwritten,
        .on_probation = done.on_probation,
        .trusted = done.trusted,
        .start = done.start,
        .time = done.time,
        .residual = done.residual,
        .anomaly = done.anomaly,
        .leapt = done.modes == 0 ? 0 : std::ssize(done.coefficients) / done.modes - 1,
        .coefficients = done.coefficients.data(),
        .reason = done.reason.c_str(),
        .replay = done.replay,
        .defect = done.defect,
        .code = done.code.c_str(),
        .modes = done.modes,
        .distance = done.distance};
  });
}

int podleap_use_model(podleap_handle* coupler, const char* model, const char* engine) {
  return status_of(
      [&] { as<Coupler>(coupler).use_model(model == nullptr ? "" : model, engine_of(engine)); });
}

int podleap_save_model(podleap_handle* coupler, const char* path, int if_present) {
  return collective<Coupler>(coupler, path, "path", [&](Coupler& host) {
    host.save_model(path == nullptr ? "" : path, (if_present & PODLEAP_OVERWRITE) != 0);
  });
}

int podleap_reject(podleap_handle* coupler) {
  return status_of([&] { as<Coupler>(coupler).reject(); });
}

int podleap_fields_at(podleap_handle* coupler, double time, int count, const char* const* names,
                      const podleap_view* out) {
  return status_of([&] {
    std::map<std::string, FieldView> views;
    for (int n = 0; n < count; ++n)
      views.emplace(given(given(names, "names")[n], "names"), view_of(given(out, "out") + n));
    as<Coupler>(coupler).fields_at(time, views);
  });
}

int podleap_interval(podleap_handle* coupler, double* interval) {
  return status_of([&] { *given(interval, "interval") = as<Coupler>(coupler).interval(); });
}

int podleap_record(podleap_handle* recorder, double time, int* recorded) {
  return status_of([&] {
    const bool written = as<Recorder>(recorder).record(time);
    if (recorded != nullptr) *recorded = written;
  });
}

int podleap_set_coordinates(podleap_handle* recorder, const char* field, int axes,
                            const int64_t* extents, const double* values) {
  return deferring(recorder, [&](HostFields&) {
    std::vector<std::vector<double>> lists;
    for (int axis = 0; axis < axes; values += extents[axis++]) {
      if (given(extents, "extents")[axis] < 0) refuse("an extent of the coordinates is negative.");
      lists.emplace_back(given(values, "values"), values + extents[axis]);
    }
    as<Recorder>(recorder).set_coordinates(given(field, "field"), lists);
  });
}

int podleap_exists(podleap_handle* checkpoint, int* exists) {
  return status_of([&] { *given(exists, "exists") = as<Checkpoint>(checkpoint).exists(); });
}

int podleap_save(podleap_handle* checkpoint, double time, podleap_handle* coupler) {
  return status_of([&] { as<Checkpoint>(checkpoint).save(time, optional_coupler(coupler)); });
}

int podleap_restore(podleap_handle* checkpoint, podleap_handle* coupler, double* time) {
  return status_of([&] {
    *given(time, "time") = as<Checkpoint>(checkpoint).restore(optional_coupler(coupler));
  });
}

int podleap_modes(podleap_handle* handle, int* modes) {
  return with_coupler_or<Model>(handle, [&](auto& host) { *given(modes, "modes") = host.modes(); });
}

int podleap_window(podleap_handle* model, int* window) {
  return status_of([&] { *given(window, "window") = as<Model>(model).window(); });
}

int podleap_project(podleap_handle* model, double* coefficients) {
  return collective<Model>(model, coefficients, "coefficients",
                           [&](Model& host) { host.project(coefficients); });
}

int podleap_reconstruct(podleap_handle* model, const double* coefficients) {
  return collective<Model>(model, coefficients, "coefficients",
                           [&](Model& host) { host.reconstruct(coefficients); });
}

int podleap_rollout(podleap_handle* model, const double* history, int64_t members, int64_t steps,
                    double* future, const uint64_t* seed, const double* times) {
  return status_of([&] {
    as<Model>(model).rollout(given(history, "history"), members, steps, given(future, "future"),
                             seed == nullptr ? std::nullopt : std::optional(*seed), times);
  });
}
