// Pods, nodes and events by name. A listing is {title, columns, rows, total}, where `total` also
// counts the rows that the page does not hold, and no columns means that each row is only a name.

function listingBody({columns}, rows) {
  if (columns.length === 0) return html('p.names', rows.map(([name]) => html('span', name)));
  const line = (tag, cells) => html('tr', cells.map((text) => html(tag, text)));
  return html('table', html('thead', line('th', columns)),
              html('tbody', rows.map((row) => line('td', row))));
}

// Shows the first `most` rows that have all the `words`, and a button for the others. Names take
// less room, so more of them are shown.
function listingElement(listing, most, words = []) {
  const NAMES_IN_A_ROW = 4;
  const {title, columns, rows, total} = listing;
  const found = rows.filter((row) => {
    const text = row.join('\n').toLowerCase();
    return words.every((word) => text.includes(word));
  });
  const element = html('div.listing');
  const draw = (count) => {
    const more = found.length - count;
    const button = html('button.screen-only', 'Show them');
    button.onclick = () => draw(found.length);
    const tally = words.length ? `${amount(found.length)} of ${amount(total)}` : amount(total);
    element.replaceChildren(html(
        'div', html('h3', `${title} `, html('span.muted', `(${tally})`)),
        found.length > 0 && listingBody(listing, found.slice(0, count)),
        more > 0 && html('p.muted', `And ${amount(more)} more. `, button),
        total > rows.length && html(
            'p.muted', `The page holds only the first ${amount(rows.length)} of ${amount(total)}.`)));
  };
  draw(columns.length ? most : most * NAMES_IN_A_ROW);
  return element;
}

// Returns a function that shows one policy's listings in the element. Paper has no buttons, so it
// gets the listings of every policy, and more of each.
function drawListings(element, policies) {
  const MOST_ON_SCREEN = 15;
  const MOST_ON_PAPER = policies.length > 1 ? 30 : 500;
  const search = html('input.screen-only');
  search.type = 'search';
  search.placeholder = search.ariaLabel = 'Find a pod or node in these lists';
  const [onScreen, onPaper] = [html('div.screen-only'), html('div.paper-only')];
  element.replaceChildren(search, onScreen, onPaper);

  const listingsOf = ({name, listings}, most, words) => listings.length ?
      listings.map((listing) => listingElement(listing, most, words)) :
      [html('p.muted', `Under ${name}, there is no node or pod to list.`)];
  addEventListener('beforeprint', () => onPaper.replaceChildren(...policies.map((policy) => html(
      'div', policies.length > 1 && html('h3.policy', `Under ${policy.name}`),
      listingsOf(policy, MOST_ON_PAPER)))));

  return (policy) => {
    search.hidden = policy.listings.length === 0;
    search.oninput = () => onScreen.replaceChildren(...listingsOf(
        policy, MOST_ON_SCREEN, search.value.toLowerCase().split(/\s+/).filter(Boolean)));
    search.oninput();
  };
}
