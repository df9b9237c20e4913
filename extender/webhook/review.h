#pragma once

#include <string>
#include <string_view>

#include "extender/webhook/rules.h"

namespace slicepack {

// Answers an AdmissionReview, as a pure function: it mutates a new pod, and guards slicepack's
// annotations on any other write. A refusal is an answer. Throws Error only if `body` is no review.
std::string AnswerReview(std::string_view body, const AdmissionRules& rules);

}  // namespace slicepack
