// The server's documents, and whether they are still live.

// The address is relative, so that the page works under a proxy's prefix. Throws an Error that
// has the reply's `status`, if there was one.
async function readFromServer(path, query = {}) {
  const PATIENCE_MS = 30000;
  const search = `${new URLSearchParams(query)}`;
  const reply = await fetch(search ? `${path}?${search}` : path,
                            {cache: 'no-store', signal: AbortSignal.timeout(PATIENCE_MS)});
  const text = await reply.text();
  if (reply.ok) return text;
  throw Object.assign(new Error(text.trim().slice(0, 300) || `status ${reply.status}`),
                      {status: reply.status});
}

// Polls for the summary and the cluster, which always change together.
class Feed {
  static #LEAST_PAUSE_MS = 3000;
  static #MOST_PAUSE_MS = 30000;
  // How much later than expected an answer may be before the figures stop being live.
  static #GRACE_MS = 5000;

  summary;
  cluster;
  trueAt;        // When the figures were last known to be true, in milliseconds since 1970.
  trouble = '';  // Why they are not live, or ''.

  #changed;
  #clusterText;
  #nextPoll = null;  // Null while a poll is under way.
  #overdue = null;
  #dueAt = Infinity;

  // `changed({polled})` is called after each poll, and when an answer becomes overdue.
  constructor(changed) {
    this.#changed = changed;
    // A hidden page does not ask, and its timers may have slept, so it catches up when it is seen.
    document.addEventListener('visibilitychange', () => {
      if (document.hidden) return;
      if (Date.now() >= this.#dueAt) this.#giveUpWaiting();
      if (this.#nextPoll !== null) this.poll();
    });
  }

  // A large cluster is asked less often.
  async poll() {
    clearTimeout(this.#nextPoll);
    this.#nextPoll = null;
    const began = performance.now();
    try {
      this.#take(await readFromServer('v1/summary'), await readFromServer('v1/cluster'));
    } catch (error) {
      const fault = error.status ? 'answers with an error' : 'does not answer';
      this.trouble = `slicepack ${fault}: ${error.message}`;
    }
    const took = performance.now() - began;
    const pause = Math.min(Feed.#MOST_PAUSE_MS, Math.max(Feed.#LEAST_PAUSE_MS, 10 * took));
    const patience = pause + 2 * took + Feed.#GRACE_MS;
    this.#nextPoll = setTimeout(() => document.hidden || this.poll(), pause);
    clearTimeout(this.#overdue);
    this.#overdue = setTimeout(() => this.#giveUpWaiting(), patience);
    this.#dueAt = Date.now() + patience;
    this.#changed({polled: true});
  }

  #take(summaryText, clusterText) {
    const summary = JSON.parse(summaryText);
    if (clusterText !== this.#clusterText) this.cluster = JSON.parse(clusterText);
    const isStale = summary.staleSeconds !== undefined;
    // While the server's own figures stand still, so does their time.
    if (!isStale || this.summary?.staleSeconds === undefined) {
      this.trueAt = Date.now() - 1000 * (summary.staleSeconds ?? 0);
    }
    [this.summary, this.#clusterText] = [summary, clusterText];
    this.trouble = isStale ? 'slicepack is not hearing from the API server.' : '';
  }

  #giveUpWaiting() {
    this.trouble ||= 'The page is waiting for slicepack to answer.';
    this.#changed({polled: false});
  }
}

// A document that is wanted only for a while, such as the explanation of the pod that is open.
class Lookup {
  // Both are undefined until there is an answer for the subject, and then one of them is set.
  document;
  error;

  #subject = '';
  #timer = null;
  #isAsking = false;

  // `read(subject)` gives the document's text. A new subject is asked about after `delayMs`.
  constructor(read, changed, delayMs = 0) {
    Object.assign(this, {read, changed, delayMs});
  }

  // '' wants nothing.
  want(subject) {
    if (subject === this.#subject) return;
    this.#subject = subject;
    this.document = this.error = undefined;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.refresh(), this.delayMs);
  }

  // It asks one question at a time, so that a slow server is not buried in them.
  async refresh() {
    const subject = this.#subject;
    if (!subject || this.#isAsking) return;
    this.#isAsking = true;
    const answer = await this.read(subject).then((text) => ({document: JSON.parse(text)}))
                       .catch((error) => ({error}));
    this.#isAsking = false;
    if (subject !== this.#subject) return this.refresh();
    [this.document, this.error] = [answer.document, answer.error];
    this.changed();
  }
}
