// The nodes of a cluster document, as a list beside a map. A node may also have a `note`, which is
// shown as a badge.

// The map keeps no choices of its own, so that a page can keep them in its address.
class GpuMap {
  // What the reader may choose, each as text: the search, whether its looser matches are drawn too,
  // the filter, the sort and the open node.
  static NO_CHOICES = {q: '', loose: '', show: '', sort: '', node: ''};

  static #MOST_CARDS = 48;  // More nodes than this are drawn as tiles.
  static #MOST_UNGROUPED = 9;
  static #ROWS_AT_A_TIME = 100;
  static #FILTERS = new Map([
    ['', ['All nodes', () => true]],
    ['idle', ['With an idle GPU', (node) => node.gpus.some(nodeFacts.isIdle)]],
    ['partly', ['With a partly booked GPU',
                (node) => node.gpus.some((gpu) => gpu.pods.length > 0 && nodeFacts.hasRoom(gpu))]],
    ['empty', ['With no pods', nodeFacts.isEmpty]],
    ['tainted', ['With a taint', nodeFacts.isTainted]],
    ['faults', ['With a fault or warning',
                (node) => node.trouble || node.warnings.length > 0 ||
                    node.gpus.some((gpu) => !gpu.inService)]],
  ]);

  #filter = html('select', [...GpuMap.#FILTERS].map(
      ([value, [name]]) => Object.assign(html('option', name), {value})));
  #totals = html('span.map-totals');
  #body = html('div.map-body');
  #panel;
  #mostRows = GpuMap.#ROWS_AT_A_TIME;
  #cluster;
  #choices;

  // `choose` is called with the choices that the reader changes, and should lead to draw().
  // `searchBox`, if there is one, is only given a place among the controls.
  constructor(element, choose, searchBox) {
    this.#panel = new SidePanel('node-panel', () => choose({node: ''}));
    this.#filter.ariaLabel = 'Nodes to show';
    this.#filter.onchange = () => choose({show: this.#filter.value});
    this.#body.onpointermove = (event) => this.#point(event);
    this.#body.onpointerleave = () => tooltip.hide();
    this.#body.onclick = ({target}) => {
      tooltip.hide();
      if (target.matches('.list-more')) {
        this.#mostRows *= 4;
        this.#redraw();
      }
      const {node, sort, loose} =
          target.closest('[data-node], [data-sort], [data-loose]')?.dataset ?? {};
      if (sort !== undefined) choose({sort});
      if (loose !== undefined) choose({loose});
      if (node !== undefined) choose({node: node === this.#choices.node ? '' : node});
    };
    element.replaceChildren(html(
        'div.gpu-map', html('div.controls', searchBox, this.#filter, this.#totals), this.#body,
        this.#panel.element));
  }

  // It does nothing for the same document and equal choices, since a large map takes a while.
  draw(cluster, choices) {
    const changed =
        Object.keys(GpuMap.NO_CHOICES).filter((name) => choices[name] !== this.#choices?.[name]);
    if (cluster === this.#cluster && changed.length === 0) return;
    [this.#cluster, this.#choices] = [cluster, {...choices}];
    this.#redraw();
    if (changed.some((name) => name !== 'node')) {
      for (const box of this.#body.querySelectorAll('.node-list, .node-groups')) box.scrollTop = 0;
    }
  }

  #redraw() {
    const [cluster, choices] = [this.#cluster, this.#choices];
    this.#filter.value = GpuMap.#FILTERS.has(choices.show) ? choices.show : '';
    const [, passes] = GpuMap.#FILTERS.get(this.#filter.value);

    const matches = searching.inCluster(cluster, choices.q).nodes;
    const distanceOf = (node) => matches.get(node).distance;
    const passing = [...matches.keys()].filter(GpuMap.#matters).filter(passes);
    const nearest = passing.reduce((least, node) => Math.min(least, distanceOf(node)), Infinity);
    const closest = passing.filter((node) => distanceOf(node) === nearest);
    const nodes = nodeList.sorted(choices.loose ? passing : closest, choices.sort);
    if (!choices.sort) nodes.sort((a, b) => distanceOf(a) - distanceOf(b));
    const finderFor = (node) => (device) =>
        matches.get(node).marks.get(device) <= (choices.loose ? Number.MAX_VALUE : nearest);

    redraw(this.#totals, GpuMap.#totalsText(nodes));
    const nothing = cluster.nodes.some(GpuMap.#matters) ? 'No node matches.' : 'No GPUs found.';
    redraw(this.#body, this.#looseOffer(passing.length - closest.length),
           nodes.length ? this.#listAndMap(nodes, finderFor) : html('p.muted', nothing));

    const open = this.#nodeNamed(choices.node);
    this.#panel.show(choices.node, open ? nodeDrawing.details(open) :
                                          html('p', `There is no node named ${choices.node}.`));
  }

  // A node without GPUs matters only if something is said of it.
  static #matters = (node) => node.gpus.length > 0 || node.warnings.length > 0 || node.note;

  static #totalsText(nodes) {
    const booked = nodeFacts.bookedText(nodeFacts.totalsOf(nodes));
    return plural(nodes.length, 'node') + (booked && ` · ${booked}`);
  }

  static #key(nodes, asCards) {
    const entry = (kind, text) => html('span', html(`span.meter.swatch.${kind}`), text);
    const ofTiles = [
      nodes.some(nodeFacts.isTainted) && html('span', html('span.swatch.tainted'), 'tainted'),
      nodes.some((node) => node.otherPods > 0 && !nodeFacts.hasGpuPods(node)) &&
          html('span', html('span.other-pods'), 'only pods without GPUs'),
      nodes.some((node) => node.warnings.length) &&
          html('span', html('span.alert', '!'), 'warning'),
      html('span', 'A box is a node, and a column is a GPU.'),
    ];
    return html('div.map-key.muted', entry('booked', 'share booked'),
                asCards && entry('memory', 'memory booked'), entry('free', 'left over'),
                nodes.some((node) => node.gpus.some((gpu) => gpu.kept)) &&
                    entry('kept', 'kept for a pending pod'),
                entry('spent', 'left over, but cannot be booked'), entry('idle', 'idle'),
                entry('unhealthy', 'unhealthy'), entry('closed', 'out of service'),
                !asCards && ofTiles);
  }

  #nodeNamed(name) {
    return this.#cluster.nodes.find((node) => node.name === name);
  }

  #looseOffer(count) {
    if (count === 0) return null;
    const {loose} = this.#choices;
    return html('p.loose-offer.muted', plural(count, loose ? 'node' : 'more node'),
                ` ${count === 1 ? 'matches' : 'match'} less closely. `,
                withData(html('button', loose ? 'Hide' : 'Show'), {loose: loose ? '' : '1'}));
  }

  #listAndMap(nodes, finderFor) {
    const asCards = nodes.length <= GpuMap.#MOST_CARDS;
    const drawn = (node) => (asCards ? nodeDrawing.card : nodeDrawing.tile)(node, finderFor(node));
    const grid = (group) => html(asCards ? 'div.cards' : 'div.tiles', group.map(drawn));
    const byModels = new Map(nodes.map((node) => [nodeFacts.modelsOf(node), []]));
    for (const node of nodes) byModels.get(nodeFacts.modelsOf(node)).push(node);
    const group = ([models, members]) => withData(html(
        'div.node-group', html('h3', `${models} `, html('span.muted', GpuMap.#totalsText(members))),
        grid(members)), {key: models});
    const groups = nodes.length <= GpuMap.#MOST_UNGROUPED ?
        html('div.node-group', grid(nodes)) :
        [...byModels].sort(([a], [b]) => inNameOrder(a, b)).map(group);
    const both = html(
        `div.list-and-map.${asCards ? 'as-cards' : 'as-tiles'}`,
        html('div.node-list', nodeList.table(nodes, this.#choices.sort, this.#mostRows)),
        html('div.node-map', GpuMap.#key(nodes, asCards), html('div.node-groups', groups)));
    for (const element of both.querySelectorAll('[data-node]')) {
      if (element.dataset.node === this.#choices.node) element.classList.add('open');
    }
    return both;
  }

  // A finger has no hover, and its tooltip would stay.
  #point(event) {
    const {target, pointerType} = event;
    const node = this.#nodeNamed(target.closest('.node-map [data-node]')?.dataset.node);
    if (!node || pointerType === 'touch') return tooltip.hide();
    tooltip.show(event, nodeDrawing.summary(node, target.closest('[data-device]')?.dataset.device));
  }
}

// drawGpuMap(element, clusterDocument) draws a GpuMap that has a search box and remembers its own
// choices. Call it again with fresh data, and all stays as the reader left it. A page that searches
// more than the map passes its own search box as a third argument.
const drawGpuMap = (() => {
  const drawers = new WeakMap();

  function drawerFor(element, pageSearch) {
    const search = pageSearch ?? asSearchBox(html('input'));
    const choices = {...GpuMap.NO_CHOICES, q: search.value};
    let cluster;
    const choose = (changes) => map.draw(cluster, Object.assign(choices, changes));
    const map = new GpuMap(element, choose, !pageSearch && search);
    onTyping(search, () => cluster.nodes.length, (q) => choose({q, loose: ''}));
    return (fresh) => map.draw(cluster = fresh, choices);
  }

  return (element, cluster, search) => {
    if (!drawers.has(element)) drawers.set(element, drawerFor(element, search));
    drawers.get(element)(cluster);
  };
})();
