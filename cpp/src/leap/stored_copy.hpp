#pragma once

// A HostCopy inside a checkpoint. Both functions are collective.

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "fields/host_copy.hpp"
#include "store/folder.hpp"
#include "store/folder_writer.hpp"

namespace podleap {

/// Writes arrays whose names start with `prefix`, and returns their section of the manifest.
nlohmann::json write_copy(const HostCopy& copy, const std::string& prefix, FolderWriter& folder);

/// Fills `copy`, and leaves the host's memory alone. Throws unless the same fields are bound.
void read_copy(HostCopy& copy, const std::string& prefix, const nlohmann::json& section,
               const Folder& folder);

}  // namespace podleap
