// What the words of a search match. A *distance* is 0 for an exact match, grows as the match gets
// looser, and is Infinity for none.

function asSearchBox(input) {
  input.type = 'search';
  input.placeholder = input.ariaLabel = 'Search pods, nodes, models or UUIDs';
  input.autocapitalize = 'none';
  input.spellcheck = false;
  return input;
}

// Calls `search` with the box's text as it changes. Searching a large cluster for each key would
// hold up the typing, so there it waits for a pause.
function onTyping(input, countNodes, search) {
  const [MOST_NODES_AT_ONCE, PAUSE_MS] = [500, 200];
  let timer = null;
  input.addEventListener('input', () => {
    clearTimeout(timer);
    if (countNodes() <= MOST_NODES_AT_ONCE) search(input.value);
    else timer = setTimeout(() => search(input.value), PAUSE_MS);
  });
}

const wordsOf = (query) => query.toLowerCase().split(/\s+/).filter(Boolean);
const searchWords = (input) => wordsOf(input.value);

const searching = (() => {
  const [EXACT, WHOLE_WORD, FRAGMENT, NONE] = [0, 1, 2, Infinity];
  // A shorter piece of a UUID would match by chance.
  const SHORTEST_PIECE_OF_UUID = 8;
  const isInWord = (character = '') => /[a-z0-9]/.test(character);

  // "ml" is exactly "ml", a whole word of "ml-infra", and a fragment of "html".
  function toName(word, name) {
    const text = name.toLowerCase();
    if (text === word) return EXACT;
    let distance = NONE;
    for (let at = text.indexOf(word); at >= 0; at = text.indexOf(word, at + 1)) {
      if (!isInWord(text[at - 1]) && !isInWord(text[at + word.length])) return WHOLE_WORD;
      distance = FRAGMENT;
    }
    return distance;
  }

  const unlessFragment = (distance) => distance === FRAGMENT ? NONE : distance;
  const toFacts = (word, facts) => facts.reduce(
      (least, fact) => fact ? Math.min(least, unlessFragment(toName(word, fact))) : least, NONE);
  // As in a request, "a100" is an A100-80GB, and "a10" is not.
  const toModel = (word, model) => toFacts(word, [model]) === NONE ? NONE : EXACT;

  function toUuid(word, id) {
    if (word.length < SHORTEST_PIECE_OF_UUID) return NONE;
    const distance = toName(word, id);
    return distance === FRAGMENT ? WHOLE_WORD : distance;
  }

  // "ml/" stands for the namespace alone.
  function toPod(word, fullName) {
    const distance = toName(word, fullName);
    if (distance === NONE) return NONE;
    const [namespace, name] = fullName.split('/');
    return [namespace, `${namespace}/`, name].includes(word) ? EXACT : distance;
  }

  const toBooking = (word, {pod, stopping}) =>
      stopping && word === 'stopping' ? EXACT : toPod(word, pod);

  const total = (distances) => sum(distances, (distance) => distance);

  // All the words must match one pod, or one device, with what surrounds it.
  function inNode(words, node, pods) {
    const facts = [node.note, node.trouble, ...node.taints.map(nodeFacts.taintText)];
    const ofNode = words.map((word) => Math.min(toName(word, node.name), toFacts(word, facts)));
    const match = {distance: total(ofNode), marks: new Map()};
    const offer = (distance, mark) => {
      match.distance = Math.min(match.distance, distance);
      if (mark) match.marks.set(mark, Math.min(distance, match.marks.get(mark) ?? NONE));
    };
    for (const {gpu, slice} of nodeFacts.devicesOf(node)) {
      const device = slice ?? gpu;
      const ofId = words.map((word) => Math.min(toUuid(word, gpu.id), toUuid(word, device.id)));
      const ofDevice = words.map((word, i) => Math.min(
          ofNode[i], ofId[i], toModel(word, nodeFacts.modelOf(gpu)),
          toFacts(word, [gpu.trouble, gpu.fault, slice?.profile])));
      offer(total(ofDevice), Math.min(...ofId) !== NONE && device);
      const around = ofDevice.map(unlessFragment);
      for (const booking of device.bookings) {
        const distance =
            total(words.map((word, i) => Math.min(around[i], toBooking(word, booking))));
        if (distance === NONE) continue;
        offer(distance, distance < total(around) && device);
        const pod = pods.get(booking.pod) ?? {pod: booking.pod, node, distance};
        pod.distance = Math.min(pod.distance, distance);
        pods.set(booking.pod, pod);
      }
    }
    return match;
  }

  let last = {};

  // Returns {nodes, pods}. `nodes` maps each node that matches to {distance, marks}, where `marks`
  // maps the devices that account for the match to their distances. `pods` has a {pod, node,
  // distance} for each running pod that matches, the nearest first.
  function inCluster(cluster, query) {
    if (last.cluster === cluster && last.query === query) return last.found;
    const words = wordsOf(query);
    const [nodes, pods] = [new Map(), new Map()];
    for (const node of cluster.nodes) {
      const match = words.length ? inNode(words, node, pods) : {distance: EXACT, marks: new Map()};
      if (match.distance !== NONE) nodes.set(node, match);
    }
    const nearestFirst = (a, b) => a.distance - b.distance || inNameOrder(a.pod, b.pod);
    last = {cluster, query, found: {nodes, pods: [...pods.values()].sort(nearestFirst)}};
    return last.found;
  }

  // Returns copies of the items that match, each with its `distance`, the nearest first and
  // otherwise in their order. `distanceTo(word, item)` is built from the functions below.
  function among(items, query, distanceTo) {
    const words = wordsOf(query);
    return items.map((item) => ({...item, distance: sum(words, (word) => distanceTo(word, item))}))
        .filter(({distance}) => distance !== NONE)
        .sort((a, b) => a.distance - b.distance);
  }

  return {inCluster, among, toFacts, toModel, toPod};
})();
