#pragma once

#include "podleap/checkpoint.hpp"
#include "podleap/coupler.hpp"
#include "podleap/error.hpp"
#include "podleap/field.hpp"
#include "podleap/instruction_set.hpp"
#include "podleap/model.hpp"
#include "podleap/recorder.hpp"
