#pragma once

#include <mpi.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "podleap/host_fields.hpp"

namespace podleap {

struct RecorderOptions {
  /// The time between snapshots.
  double interval = 0;
  /// Snapshots are taken at start + k * interval. By default, `start` is the first time seen.
  std::optional<double> start{};
  /// The precision on disk.
  Scalar scalar = Scalar::float32;
  /// Whether a recording or model already at the path may be replaced.
  bool overwrite = false;
  /// Whether to continue a recording that is already there, with its own start and precision.
  /// Snapshots that it holds from the host's time on are dropped once the host's differ from them.
  /// To drop all of them also needs `overwrite`.
  bool resume = false;
};

/// Writes a host's fields at even times into a recording, from which a model is fitted.
/// There is nothing to close: each snapshot is complete on disk when `record` returns.
class Recorder : public HostFields {
 public:
  /// Collective. With MPI_COMM_NULL it runs on one process and needs no MPI_Init.
  Recorder(const std::filesystem::path& path, MPI_Comm comm, const RecorderOptions& options);
  ~Recorder() override;

  /// For plots: a field's global coordinates along each axis, of which rank 0's are kept. For a
  /// field with one axis, two or three lists are instead x, y and z of each of this rank's points.
  /// "polymer" names all its components. Call it before the first snapshot.
  void set_coordinates(const std::string& field, const std::vector<std::vector<double>>& axes);

  /// Collective and optional. Throws now what the first snapshot would throw about the bindings.
  void check();

  /// The largest step up to `dt` that reaches the next sampling time in equal steps.
  double limit_step(double time, double dt);

  /// Whether `time` is a sampling time. Throws if the host has stepped over one.
  bool due(double time);

  /// Writes a snapshot if one is due, which is collective, and returns whether it did.
  bool record(double time);

  [[nodiscard]] Index snapshots() const;

 private:
  struct Implementation;
  std::unique_ptr<Implementation> self_;
};

}  // namespace podleap
