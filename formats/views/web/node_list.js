// The nodes as a table with totals. A *sort* is a column's name, after a "-" for falling order.

const nodeList = (() => {
  const percent = (part) => Number.isFinite(part) ? nodeFacts.percentText(part) : '–';
  const isAllClosed = ({closed, gpus}) => closed > 0 && closed === gpus;

  // Each has its heading, what it is sorted by, and its cell, all from nodeFacts.totalsOf.
  const NUMBERS = {
    gpus: {heading: 'GPUs', value: (all) => all.gpus, text: (all) => amount(all.gpus)},
    booked: {heading: 'Booked', value: (all) => all.share, text: (all) => percent(all.share)},
    memory: {heading: 'Memory', value: (all) => all.memory, text: (all) => percent(all.memory)},
    idle: {heading: 'Idle', value: (all) => all.idle, text: (all) => amount(all.idle)},
    free: {
      heading: 'Most free',
      value: (all) => all.mostFree.milli,
      text: (all) => all.mostFree.text || (isAllClosed(all) ? 'closed' : 'none'),
    },
    pods: {heading: 'Pods', value: (all) => all.pods, text: (all) => amount(all.pods)},
  };

  // Returns the nodes in that order, and by name within it. Any other sort is by name alone.
  function sorted(nodes, sort) {
    const column = sort.replace(/^-/, '');
    const sign = column === sort ? 1 : -1;
    if (!Object.hasOwn(NUMBERS, column)) {
      return [...nodes].sort((a, b) => sign * inNameOrder(a.name, b.name));
    }
    return nodes.map((node) => [NUMBERS[column].value(nodeFacts.totalsOf([node])) || 0, node])
        .sort(([a, nodeA], [b, nodeB]) => sign * (a - b) || inNameOrder(nodeA.name, nodeB.name))
        .map(([, node]) => node);
  }

  // The button's data-sort is the sort that a click asks for. Numbers start with the largest.
  function headingCell(column, heading, sort) {
    const [rising, falling] = [column, `-${column}`];
    const [first, second] = column === 'name' ? [rising, falling] : [falling, rising];
    const button = withData(html('button', heading), {sort: sort === first ? second : first});
    const cell = html('th', button);
    if (sort === rising || sort === falling) {
      cell.ariaSort = sort === rising ? 'ascending' : 'descending';
    }
    return withData(cell, {column});
  }

  function numberCells(nodes) {
    const totals = nodeFacts.totalsOf(nodes);
    return Object.values(NUMBERS).map(({text}) => html('td', text(totals)));
  }

  function remarks(node) {
    const troubled = node.gpus.filter((gpu) => gpu.trouble || gpu.overbooked);
    const troubles = troubled.map((gpu) => gpu.overbooked ? 'overbooked' : gpu.trouble);
    const counted = [...new Set(troubles)].map(
        (trouble) => `${troubles.filter((one) => one === trouble).length} ${trouble}`);
    const warnings =
        !troubled.length && node.warnings.length > 0 && plural(node.warnings.length, 'warning');
    return [
      nodeDrawing.noteBadge(node),
      nodeDrawing.warningsOf([node.trouble, ...counted, warnings]),
      !node.trouble && nodeFacts.isTainted(node) && html('span.taint', 'tainted'),
      node.otherPods > 0 && !nodeFacts.hasGpuPods(node) &&
          html('span.muted', nodeDrawing.otherPodsText(node)),
    ];
  }

  function row(node) {
    const name = html('div.node-name', html('button', node.name),
                      html('span.muted', nodeFacts.modelsOf(node)), remarks(node));
    return withData(html('tr', html('th', name), numberCells([node])),
                    {node: node.name, key: node.name});
  }

  // The first `most` of the nodes, which are already sorted, and the totals of all of them.
  function table(nodes, sort, most) {
    const headings = Object.entries({name: {heading: 'Node'}, ...NUMBERS}).map(
        ([column, {heading}]) => headingCell(column, heading, sort || 'name'));
    const more = html('td', `${amount(nodes.length - most)} more are not listed. `,
                      html('button.list-more', 'List more'));
    more.colSpan = headings.length;
    const totals = html('tr', html('th', plural(nodes.length, 'node')), numberCells(nodes));
    return html('table', html('thead', html('tr', headings)),
                html('tbody', nodes.slice(0, most).map(row),
                     nodes.length > most && html('tr.unlisted', more)),
                html('tfoot', totals));
  }

  return {sorted, table};
})();
