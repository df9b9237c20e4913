#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace slicepack {

// A new, private folder that is removed, with all that it holds, when this is destroyed.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const std::filesystem::path& path() const { return path_; }

  // Creates or replaces the file at the relative path `name`, and returns its full path.
  std::string Write(const std::string& name, std::string_view text) const;

 private:
  std::filesystem::path path_;
};

// The whole of a file. Throws Error if it cannot be read.
std::string FileText(const std::filesystem::path& file);

}  // namespace slicepack
