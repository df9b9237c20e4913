#pragma once

#include <string>
#include <vector>

#include "formats/codec/json.h"
#include "tests/support/free_port.h"
#include "tests/support/process.h"
#include "tests/support/temp_dir.h"

namespace slicepack {

// Headless Chromium, driven through chromedriver. Each call throws Error.
class Browser {
 public:
  enum class Media { kLight, kDark, kPrint };

  static constexpr int kPhoneWidth = 390;
  // What is left of an A4 page between the margins of PrintToPdf, in CSS pixels.
  static constexpr int kPaperWidth = 718;
  // Keys for Type, in WebDriver's code.
  static constexpr const char* kBackspace = "\uE003";
  static constexpr const char* kEscape = "\uE00C";

  Browser();
  ~Browser();

  void Open(const std::string& url);
  void Back();
  // The value of a JavaScript expression.
  Json Evaluate(const std::string& expression);
  // What a reader sees in the first element that matches a CSS selector; "" if none does.
  std::string Text(const std::string& selector);
  // The same, for each element that matches.
  std::vector<std::string> Texts(const std::string& selector);
  int Count(const std::string& selector);
  // Waits until Text(selector) holds `words`, and returns whether it came to.
  [[nodiscard]] bool Shows(const std::string& selector, const std::string& words);
  // The texts, among the elements that match, that reach beyond a side of the window or of a box
  // that clips them. A reader must scroll sideways to those, and on paper they are lost.
  std::vector<std::string> CutOff(const std::string& selector);
  void Click(const std::string& selector);
  void Type(const std::string& selector, const std::string& keys);
  // The errors in the console since the last call, refusals by the page's own policy among them.
  Json TakeErrors();

  // These two last for the pages that are opened later too. With kPrint and kPaperWidth, the window
  // is laid out as paper is.
  void Resize(int width, int height = 844);
  void Emulate(Media media);

  // Returns a PNG of what is in the window.
  std::string Screenshot();
  // Returns a PDF of A4 pages.
  std::string PrintToPdf();

 private:
  Json Send(const std::string& path, const Json& body) const;
  Json DevTools(const std::string& command, const Json& parameters) const;
  std::string Element(const std::string& selector);

  TempDir profile_;
  int port_ = FreePort();
  Process driver_;
  std::string session_ = "/session";
};

}  // namespace slicepack
