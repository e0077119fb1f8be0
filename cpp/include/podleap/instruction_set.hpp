#pragma once

#include <cstdint>

namespace podleap {

enum class InstructionSet : std::uint8_t { portable, avx2, avx512 };

/// The widest set that this processor runs, or the one that PODLEAP_INSTRUCTION_SET names.
/// Throws if that variable names a set that is unknown or that the processor lacks.
InstructionSet instruction_set();

const char* name_of(InstructionSet set);

}  // namespace podleap
