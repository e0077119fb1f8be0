#include "podleap/instruction_set.hpp"

#include <cstdlib>
#include <string>

#include "podleap/error.hpp"

namespace podleap {
namespace {

InstructionSet widest_supported() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) {
    return InstructionSet::portable;
  }
  const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                    __builtin_cpu_supports("avx512vl");
  return wide ? InstructionSet::avx512 : InstructionSet::avx2;
#else
  return InstructionSet::portable;
#endif
}

}  // namespace

const char* name_of(InstructionSet set) {
  if (set == InstructionSet::avx512) return "avx512";
  return set == InstructionSet::avx2 ? "avx2" : "portable";
}

InstructionSet instruction_set() {
  const InstructionSet widest = widest_supported();
  const char* variable = std::getenv("PODLEAP_INSTRUCTION_SET");
  const std::string wanted = variable == nullptr ? "" : variable;
  if (wanted.empty()) return widest;

  std::string choices;
  for (const auto set : {InstructionSet::portable, InstructionSet::avx2, InstructionSet::avx512}) {
    if (set > widest) break;
    if (wanted == name_of(set)) return set;
    choices += (choices.empty() ? "" : ", ") + std::string(name_of(set));
  }
  throw Error("PODLEAP_INSTRUCTION_SET is \"" + wanted +
              "\", but this processor runs only: " + choices + ".");
}

}  // namespace podleap
