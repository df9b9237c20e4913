// A Backlog's gangs and reservations in words, and as the documents of docs/monitoring.md.
#pragma once

#include <string>

#include "extender/explain/backlog.h"
#include "formats/codec/json.h"

namespace slicepack {

// Why the gang waits. `room` is what is kept for it, or null.
std::string GangText(const WaitingGang& gang, const KeptRoom* room);
// Where the room is, why it is kept, whose end it waits for, and until when.
std::string KeptRoomText(const KeptRoom& room);
// "default/big" or "the gang default/train".
std::string OwnerText(const KeptRoom& room);

Json GangDocument(const WaitingGang& gang, const KeptRoom* room);
Json KeptRoomDocument(const KeptRoom& room);

}  // namespace slicepack
