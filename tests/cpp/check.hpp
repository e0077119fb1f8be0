#pragma once

#include <cstdio>

inline int failures = 0;

#define CHECK(condition) \
  ((condition) ? void()  \
               : void((++failures, std::printf("%s:%d: %s\n", __FILE__, __LINE__, #condition))))
