#pragma once

#include <stdexcept>

namespace podleap {

/// Every failure that podleap reports. A collective call throws the same one on every rank.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace podleap
