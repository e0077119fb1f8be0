#pragma once

#include <mpi.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "podleap/host_fields.hpp"

namespace podleap {

/// What runs the forecaster. `automatic` is `native` for built-in models, else `torchscript`.
enum class Engine : std::uint8_t { automatic, native, torchscript };

/// "auto", "native" or "torchscript". Throws at any other name.
Engine engine_named(const std::string& name);

class BoundModel;

/// A fitted model on its own: projection, rollout and reconstruction, with no schedule.
/// Coefficients are contiguous, with the mode as the last axis.
class Model : public HostFields {
 public:
  /// Collective. Verifies the whole folder. With MPI_COMM_NULL it needs no MPI_Init.
  explicit Model(const std::filesystem::path& path, MPI_Comm comm = MPI_COMM_NULL,
                 Engine engine = Engine::automatic);
  ~Model() override;

  [[nodiscard]] int modes() const;
  /// How many snapshots the forecaster reads.
  [[nodiscard]] int window() const;

  /// Sets "threads", "compact_modes", "precision" or "device", as Coupler::set does.
  void set(const std::string& key, double value);
  void set(const std::string& key, const std::string& value);

  /// Collective. Projects the bound fields into `coefficients` (snapshots, modes), on every rank.
  void project(double* coefficients, Index snapshots = 1);

  /// Collective. Writes the mean plus modes times `coefficients` into the bound fields.
  void reconstruct(const double* coefficients, Index snapshots = 1);

  /// Continues each of `members` histories (members, window, modes) into `future`
  /// (members, steps, modes). With a seed, the model's recording guides each member its own way.
  /// A model of a periodically forced flow needs `times`: when each member's history ends.
  void rollout(const double* history, Index members, Index steps, double* future,
               std::optional<std::uint64_t> seed = {}, const double* times = nullptr);

 private:
  std::unique_ptr<BoundModel> model_;
};

}  // namespace podleap
