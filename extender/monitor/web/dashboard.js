// The live page: it polls its own server, and draws what it gets.

const LEAST_PAUSE_MS = 3000;
const PATIENCE_MS = 30000;
const MOST_ROWS = 200;

function age(seconds) {
  const left = Math.max(0, Math.round(Date.now() / 1000 - seconds));
  const [size, unit] =
      [[86400, 'd'], [3600, 'h'], [60, 'm']].find(([size]) => left >= 2 * size) ?? [1, 's'];
  return `${Math.floor(left / size)}${unit}`;
}

const gibOf = (mib) => `${amount(mib / 1024)} GiB`;
const gpusOf = new Intl.NumberFormat('en', {maximumFractionDigits: 2}).format;

// A section with a table. Each column is [heading, class, item => content].
class Listing {
  heading = html('h2');
  body = html('div.listing');
  element = html('section', this.heading, this.body);

  constructor(columns) {
    this.columns = columns;
  }

  // `unlisted` more exist than `items` holds.
  show(heading, items, ifNone, unlisted = 0) {
    const cell = (tag, kind, content) => html(kind ? `${tag}.${kind}` : tag, content);
    const head = this.columns.map(([name, kind]) => cell('th', kind === 'number' && kind, name));
    const row = (item) => html('tr', this.columns.map(([, kind, of]) => cell('td', kind, of(item))));
    const more = unlisted + Math.max(0, items.length - MOST_ROWS);
    const drawn = html(
        'div',
        items.length ? html('table', html('thead', html('tr', head)),
                            html('tbody', items.slice(0, MOST_ROWS).map(row))) :
                       html('p.muted', ifNone),
        more > 0 && html('p.muted', `${amount(more)} more are not shown.`));
    this.heading.textContent = heading;
    // So that a name can be selected and copied.
    if (!drawn.isEqualNode(this.body.firstChild)) this.body.replaceChildren(drawn);
  }
}

// The scheduler sorts its reasons by the alphabet, so the nearest miss goes in front.
function whyCell({reason, message}) {
  return [reason !== 'other' && html('span.warning', reason.replaceAll('_', ' ')), ' ', message];
}

function bookedCell({bookedGpus, gpus, overbooked}) {
  const meter = Object.assign(html('meter'), {max: gpus, value: bookedGpus});
  return [meter, `${amount(100 * bookedGpus / gpus)}%`,
          overbooked > 0 && html('span.danger', ` ${amount(overbooked)} overbooked`)];
}

function roomCell({largestShare, freeMigSlices}) {
  const room = Object.entries(freeMigSlices)
                   .filter(([, free]) => free > 0)
                   .map(([profile, free]) => `${amount(free)} × ${profile}`);
  if (largestShare) {
    const {milli, memoryMiB, node} = largestShare;
    room.unshift(`${amount(milli / 10)}%${memoryMiB ? `, ${gibOf(memoryMiB)},` : ''} on ${node}`);
  }
  return room.join('; ') || html('span.muted', 'none');
}

class Dashboard {
  search = html('input');
  freshness = html('span.freshness.muted', 'Loading…');
  trouble = html('p.trouble.warning');
  map = html('div');
  pending = new Listing([
    ['Pod', 'name', (pod) => pod.pod],
    ['Age', 'number', (pod) => age(pod.createdSeconds)],
    ['Asks for', '', (pod) => pod.request],
    ['Why it waits', 'prose', whyCell],
  ]);
  models = new Listing([
    ['Model', 'name', (model) => model.model],
    ['GPUs', 'number', (model) => amount(model.gpus)],
    ['Booked', '', bookedCell],
    ['Idle', 'number', (model) => amount(model.idle)],
    ['Stranded', 'number', (model) => gpusOf(model.strandedGpus)],
    ['Out of service', 'number', (model) => amount(model.outOfService)],
    ['The largest share that fits', 'prose', roomCell],
  ]);
  namespaces = new Listing([
    ['Namespace', 'name', (entry) => entry.namespace],
    ['GPUs booked', 'number', (entry) => gpusOf(entry.bookedGpus)],
    ['Memory booked', 'number', (entry) => gibOf(entry.bookedMemoryMiB)],
    ['Pods', 'number', (entry) => amount(entry.pods)],
    ['Pending', 'number', (entry) => amount(entry.pendingPods)],
  ]);
  sections = html('div');

  constructor(main, {version}) {
    this.main = main;
    this.trouble.role = 'alert';
    this.search.addEventListener('input', () => this.summary && this.drawSummary());
    main.append(
        html('header', html('h1', 'slicepack'), asSearchBox(this.search), this.freshness),
        this.trouble, this.sections,
        html('footer.muted',
             `slicepack ${version}. Shares are what pods booked, not what they use. ` +
                 'For more on one pod, run: kubectl slicepack explain NAMESPACE/POD'));
  }

  drawSummary() {
    const {pending, pendingPods, models, namespaces} = this.summary;
    const words = searchWords(this.search);
    const matching = (items, textOf) =>
        items.filter((item) => words.every((word) => textOf(item).toLowerCase().includes(word)));
    const ifNone = (text) => words.length ? 'None matches.' : text;
    this.pending.show(plural(pendingPods, 'pending pod'),
                      matching(pending, (pod) => `${pod.pod}\n${pod.request}\n${pod.message}`),
                      ifNone('Every GPU pod has a node.'), pendingPods - pending.length);
    this.models.show('Models', models, 'No GPUs found.');
    this.namespaces.show(
        plural(namespaces.length, 'namespace'),
        matching(namespaces, (entry) => entry.namespace).sort((a, b) => b.bookedGpus - a.bookedGpus),
        ifNone('No pod has asked for a GPU.'));
  }

  // The address is relative, so that the page works under a proxy's prefix.
  async read(path) {
    const reply = await fetch(path, {cache: 'no-store', signal: AbortSignal.timeout(PATIENCE_MS)});
    if (!reply.ok) throw new Error((await reply.text()).slice(0, 300));
    return reply.text();
  }

  async refresh() {
    this.summary = JSON.parse(await this.read('v1/summary'));
    const cluster = await this.read('v1/cluster');
    if (!this.sections.firstChild) {
      this.sections.append(this.pending.element, this.models.element,
                           html('section', html('h2', 'GPU map'), this.map),
                           this.namespaces.element);
    }
    this.drawSummary();
    if (cluster !== this.cluster) drawGpuMap(this.map, JSON.parse(cluster), this.search);
    this.cluster = cluster;
    this.freshness.textContent = `Updated at ${new Date().toLocaleTimeString('en-GB')}`;
  }

  // A large cluster is asked less often, and a hidden page does not ask.
  async follow() {
    const began = performance.now();
    try {
      if (!document.hidden || !this.summary) {
        await this.refresh();
        this.report(this.summary.staleSeconds ?
                        `slicepack has not heard from the API server for ${
                            amount(this.summary.staleSeconds)} s, so this may be out of date.` :
                        '');
      }
    } catch (error) {
      this.report(`This is not live. slicepack does not answer: ${error.message}`);
    }
    const took = performance.now() - began;
    setTimeout(() => this.follow(), Math.min(PATIENCE_MS, Math.max(LEAST_PAUSE_MS, 10 * took)));
  }

  report(trouble) {
    this.trouble.textContent = trouble;
    this.main.classList.toggle('stale', trouble !== '');
  }
}

new Dashboard(document.querySelector('main'), pageData()).follow();
