// What `fit` shares with a Coupler that learns. Sections of a manifest cross as JSON text.

#include "learn/calibrate.hpp"
#include "learn/ridge.hpp"
#include "learn/scaling.hpp"
#include "learn/snapshot_products.hpp"
#include "rom/model_folder.hpp"
#include "views.hpp"

namespace podleap::bindings {
namespace {

using namespace py::literals;

RecordedSeries series_of(const Contiguous<double>& coefficients, const Contiguous<double>& times,
                         const std::vector<std::tuple<Index, Index, Index>>& spans) {
  std::vector<RecordedSeries::Run> runs;
  runs.reserve(spans.size());
  for (const auto& [first, held_out, end] : spans)
    runs.push_back({.first = first, .held_out = held_out, .end = end});
  return {coefficients.shape(1), values_of(coefficients), values_of(times), std::move(runs)};
}

py::tuple linear_fit_of(const RecordedSeries& series, const std::vector<Index>& windows,
                        Index longest_window, Index ahead, const std::string& forcing) {
  LinearFit fit =
      fit_linear(series, Validation(series, longest_window), windows, ahead, Json::parse(forcing));
  const Index size = std::ssize(fit.parameters);
  return py::make_tuple(fit.section.dump(), array_of(std::move(fit.parameters), {size}));
}

py::array_t<float> anomaly_weights_of(const std::string& layout,
                                      const std::vector<std::pair<Index, Index>>& parts,
                                      const Contiguous<double>& weights,
                                      const Contiguous<double>& variance, double fluctuation,
                                      const py::object& comm) {
  std::vector<Slab::Run> runs;
  runs.reserve(parts.size());
  for (const auto& [first, count] : parts) runs.push_back({.first = first, .count = count});
  return array_of(
      anomaly_weights(Layout::from_manifest(Json::parse(layout)), runs, values_of(weights),
                      values_of(variance), fluctuation, Communicator(communicator_of(comm))),
      {weights.size()});
}

}  // namespace

void define_learning(py::module_& module) {
  py::class_<SnapshotProducts>(module, "SnapshotProducts")
      .def(py::init<Index>(), "threads"_a)
      .def_property_readonly_static(
          "width_step", [](const py::object&) { return simd::SkinnyProduct::width_step; })
      .def(
          "add_gram",
          [](SnapshotProducts& self, const Contiguous<float>& x, Contiguous<double>& gram) {
            if (gram.size() != x.shape(0) * x.shape(0)) refuse("the Gram matrix does not fit.");
            self.add_gram(x.data(), x.shape(0), x.shape(1), gram.mutable_data());
          },
          "x"_a, "gram"_a.noconvert(), "Add x x^T to the lower triangle of gram.")
      .def(
          "add_skinny",
          [](SnapshotProducts& self, const Contiguous<float>& large, bool transposed,
             const Contiguous<float>& small, Contiguous<float>& sums) {
            const Index rows = large.shape(transposed ? 1 : 0),
                        depth = large.shape(transposed ? 0 : 1), width = small.shape(1);
            if (small.shape(0) != depth || sums.size() != rows * width ||
                width % simd::SkinnyProduct::width_step != 0)
              refuse("the factors of a product do not fit.");
            self.add_skinny({.large = large.data(),
                             .stride = large.shape(1),
                             .transposed = transposed,
                             .small = small.data(),
                             .sums = sums.mutable_data(),
                             .rows = rows,
                             .depth = depth,
                             .width = width});
          },
          "large"_a, "transposed"_a, "small"_a, "sums"_a.noconvert(),
          "Add large, or its transpose, times small.");
  py::class_<RecordedSeries>(module, "RecordedSeries",
                             "Coefficients, with each run's (first, held out from, end).")
      .def(py::init(&series_of), "coefficients"_a, "times"_a, "spans"_a)
      .def("linear_windows", &linear_windows, "forced"_a)
      .def("fit_linear", &linear_fit_of, "windows"_a, "longest_window"_a, "ahead"_a, "forcing"_a,
           "The manifest's section, and the weights.")
      .def(
          "validation_errors",
          [](const RecordedSeries& series, LooseRollout& engine, Index longest_window) {
            return Validation(series, longest_window).errors(engine.rollout);
          },
          "engine"_a, "longest_window"_a)
      .def(
          "calibrate",
          [](const RecordedSeries& series, LooseRollout& engine,
             const std::vector<double>& energies, double fluctuation, double tolerance) {
            if (std::ssize(energies) != series.rows())
              refuse("there must be an energy for each snapshot.");
            return Json(calibrate(engine.rollout, series,
                                  {.of_rows = energies, .fluctuation = fluctuation}, tolerance))
                .dump();
          },
          "engine"_a, "energies"_a, "fluctuation"_a, "tolerance"_a);
  module.def("score_of", &score_of, "errors"_a, "Their geometric mean.");
  module.def("fluctuation_of", &fluctuation_of, "variance"_a, "mean_square"_a);
  module.def(
      "group_factors",
      [](const std::vector<double>& variances, const std::vector<double>& mean_squares) {
        return group_factors(variances, mean_squares);
      },
      "variances"_a, "mean_squares"_a);
  module.def("anomaly_weights", &anomaly_weights_of, "layout"_a, "parts"_a, "weights"_a,
             "variance"_a, "fluctuation"_a, "comm"_a);
}

}  // namespace podleap::bindings
