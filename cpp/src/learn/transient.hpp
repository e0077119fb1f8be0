#pragma once

// Whether a record of snapshots, one per row in an orthonormal basis, is still on its way
// somewhere.

#include "support/matrix.hpp"

namespace podleap {

/// Whether the mean or the amplitude changes so fast that, over the longest leap, it would add up
/// to more than `tolerance` of the amplitude. Only for a periodic flow is that more than chance.
bool drifts(const Matrix& record, double tolerance);

/// How many of the first snapshots lie where the flow has not been since: much farther from the
/// last quarter of the record than any part of the quarter before it.
Index transient_in(const Matrix& record, double tolerance);

}  // namespace podleap
