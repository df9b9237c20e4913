#include "extender/agent/card_history.h"

#include <gmock/gmock.h>

namespace slicepack::agent {
namespace {

using namespace std::chrono_literals;

constexpr CardHistory::Time kBoot;

// A letter is a card's UUID and, in either case, its bus. "?" does not answer.
Inventory Scanned(const std::string& letters) {
  Inventory scan;
  for (const char letter : letters) {
    Inventory::Card card{.index = static_cast<int>(scan.cards.size()), .fault = "lost"};
    if (letter != '?') {
      card = {.index = card.index, .uuid = {letter}, .bus_id = {static_cast<char>(letter | 32)}};
    }
    scan.cards.push_back(card);
  }
  return scan;
}

// "0a 1b(lost) 2c+", where + marks a card that has recovered.
std::string Listing(const Inventory& inventory) {
  std::string text;
  for (const Inventory::Card& card : inventory.cards) {
    text += (text.empty() ? "" : " ") + std::to_string(card.index) + card.uuid;
    if (!card.fault.empty()) text += "(" + card.fault + ")";
    if (card.recovered) text += "+";
  }
  return text;
}

TEST(CardHistory, CardsKeepTheirIndexesAndLinksWhenOneDropsOut) {
  CardHistory history({});
  history.Update(Scanned("abcd"), kBoot);
  EXPECT_EQ(Listing(history.Update(Scanned("a?cd"), kBoot)), "0a 1b(lost) 2c 3d");

  CardHistory restarted({});
  restarted.Resume(history.inventory(), kBoot);
  Inventory renumbered = Scanned("adc");
  renumbered.links = {{1, 2, 4}};
  EXPECT_EQ(Listing(restarted.Update(renumbered, kBoot)), "0a 1b(lost) 2c 3d");
  EXPECT_THAT(restarted.inventory().links, testing::ElementsAre(Link{2, 3, 4}));
  EXPECT_EQ(Listing(restarted.Update(Scanned("abcd"), kBoot)), "0a 1b+ 2c 3d");
  restarted.ForgetRecoveries();
  EXPECT_EQ(Listing(restarted.Update(Scanned("abcd"), kBoot)), "0a 1b 2c 3d");
}

TEST(CardHistory, ANewCardTakesThePlaceOfTheOneThatItReplacesOrAFreeIndex) {
  const auto after = [](const std::string& first, const std::string& then) {
    CardHistory history({});
    history.Update(Scanned(first), kBoot);
    return Listing(history.Update(Scanned(then), kBoot));
  };
  EXPECT_EQ(after("abc", "aBc"), "0a 1B+ 2c");
  EXPECT_EQ(after("a?c", "abc"), "0a 1b+ 2c");
  EXPECT_EQ(after("abc", "xac"), "0a 1b(lost) 2c 3x");
  EXPECT_EQ(after("ab", "xyz"), "0x 1y 2z");
  EXPECT_EQ(after("ab", ""), "0a(lost) 1b(lost)");
}

TEST(CardHistory, ACardRecoversOnceItsErrorsHaveStoppedAndItNeedsNoReset) {
  CardHistory history({.recover_after = 5min});
  Inventory scan = Scanned("ab");
  history.NoteXid("a", 31, kBoot);
  history.NoteXid("b", 48, kBoot);
  EXPECT_EQ(Listing(history.Update(scan, kBoot)), "0a 1b(Xid 48)");
  history.NoteXid("b", 63, kBoot + 4min);
  EXPECT_EQ(Listing(history.Update(scan, kBoot + 8min)), "0a 1b(Xid 48)");
  scan.cards[1].fault = "needs a reset";
  EXPECT_EQ(Listing(history.Update(scan, kBoot + 10min)), "0a 1b(needs a reset)");
  EXPECT_EQ(Listing(history.Update(Scanned("ab"), kBoot + 11min)), "0a 1b+");
}

TEST(CardHistory, ARestartDoesNotHealACard) {
  Inventory published = Scanned("a");
  published.cards[0].fault = "Xid 48";
  CardHistory history({.recover_after = 5min});
  history.Resume(published, kBoot);
  EXPECT_EQ(Listing(history.Update(Scanned("a"), kBoot + 4min)), "0a(Xid 48)");
  EXPECT_EQ(Listing(history.Update(Scanned("a"), kBoot + 6min)), "0a+");
}

}  // namespace
}  // namespace slicepack::agent
