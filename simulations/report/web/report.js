// The simulator's report, from the data that html.cc writes.

// The cluster document, from a map whose GPUs hold only what differs from the GPU before.
function unabridged(map) {
  let previous = {};
  const nodes = map.nodes.map(
      (node) => ({...node, gpus: node.gpus.map((gpu) => previous = {...previous, ...gpu})}));
  return {...map, nodes};
}

function resultsTable([head, ...rows]) {
  const cell = (text) => html(
      text === '-' ? 'td.muted' : 'td', text.replace('+-', '±').replace(/\*$/, ''),
      text.endsWith('*') && html('span.star', '*'));
  const row = ({label, cells}) => {
    const name = html(label.startsWith(' ') ? 'th.indented' : 'th', html('span', label));
    if (cells.length === 0) name.colSpan = head.cells.length + 1;
    return html(cells.length ? 'tr' : 'tr.heading', name, cells.map(cell));
  };
  const names = html('tr', [head.label, ...head.cells].map((text) => html('th', text)));
  return html('div.results', html('table', html('thead', names), html('tbody', rows.map(row))));
}

function findingsSection({findings, warnings, policies}) {
  // The policies that a finding is about stand out from its first words.
  const name = `(?:${policies.map((policy) => policy.name).join('|')})`;
  const opening = new RegExp(`^Under (${name}(?:(?:, | and )${name})*)(.*)`);
  const finding = (text) => {
    const [, names, rest] = text.match(opening) ?? [];
    return html('li', names ? ['Under ', html('b', names), rest] : text);
  };
  return html('section.findings', html('h2', 'Findings'),
              html('ul', findings.map(finding)),
              warnings.length > 0 && html('h3', 'Ignored or assumed in the input'),
              warnings.map((text) => html('p.warning', text)));
}

// For a reader who has not run it, and may not know slicepack.
function setUpSection({command, input, policies, version}) {
  const POLICIES = {
    'pack': 'puts a pod where it takes away least of what later pods could use',
    'fgd': 'puts a pod where it adds least fragmentation',
    'best-fit': 'puts a pod on the node with least left over',
    'spread': 'puts a pod on the emptiest node and GPU',
    'random': 'puts a pod anywhere that it fits',
    'no-sharing': 'gives each pod whole GPUs, as if none could be shared',
  };
  const models = Object.entries(input.gpusByModel).map(([model, n]) => `${amount(n)} × ${model}`);
  const facts = {
    Command: html('code', command),
    Nodes: `${amount(input.nodes)} at the start, with ${models.join(', ') || 'no GPUs'}`,
    Pods: `${amount(input.runningPods)} running and ${amount(input.pendingPods)} to be placed`,
    [policies.length > 1 ? 'Policies' : 'Policy']:
        policies.map(({name}) => html('div', html('b', name), ` ${POLICIES[name] ?? ''}`)),
    Program: `slicepack-sim ${version}. Shares are what pods book, not what they use.`,
  };
  return html('section.set-up', html('h2', 'What was run'), html('dl', Object.entries(facts).flatMap(
      ([name, value]) => [html('dt', name), html('dd', value)])));
}

// The two sections that show one policy at a time, starting with the best.
function policySections({policies, best, seeds}) {
  const [listings, map, note] = [html('div'), html('div'), html('p.muted')];
  const showListings = drawListings(listings, policies);
  const ofSeed = seeds > 1 ? ` with seed ${policies[0].seed}` : '';
  const tabs = [];
  const show = (policy) => {
    for (const tab of tabs) tab.ariaPressed = tab.textContent === policy.name;
    note.textContent = `After the last pod and event, under ${policy.name}${ofSeed}.`;
    showListings(policy);
    drawGpuMap(map, unabridged(policy.map));
  };
  const chooser = () => {
    const buttons = policies.map(
        (policy) => Object.assign(html('button.tab', policy.name), {onclick: () => show(policy)}));
    tabs.push(...buttons);
    return policies.length > 1 && html('div.controls.screen-only', buttons);
  };
  const sections = [
    html('section.listings', html('h2', 'Nodes and pods', html('span.muted', ofSeed)), chooser(),
         listings),
    html('section.map', html('h2', 'GPU map'), chooser(), note, map)];
  show(policies.find((policy) => policy.name === best));
  return sections;
}

function drawReport(data) {
  const {description, rows, events, seeds, policies} = data;
  const curves = html('div');
  const hasEvents = events.total > 0;
  document.querySelector('main').append(html(
      'div', html('h1', document.title), html('p.description', description), findingsSection(data),
      setUpSection(data), html('section', html('h2', 'Results'), resultsTable(rows)),
      html('section.curves',
           html('h2', hasEvents ? 'Over time' : 'GPUs allocated',
                hasEvents && seeds > 1 && html('span.muted', ` with seed ${policies[0].seed}`)),
           curves, hasEvents && listingElement(events, events.total)),
      policySections(data)));
  drawCurves(curves, data);
}

drawReport(pageData());
