#include "policies/policy.h"

#include "model/error.h"
#include "model/text.h"
#include "policies/best_fit.h"

namespace slicepack {

std::unique_ptr<const Scorer> MakePolicy(std::string_view name) {
  if (name == "best-fit") return std::make_unique<BestFit>();
  throw Error("there is no policy " + Quoted(name) + "; choose best-fit");
}

}  // namespace slicepack
