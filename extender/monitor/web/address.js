// The reader's choices, kept in the page's address so that a link, a reload and Back restore them.

class Address {
  // Those of the map, and the waiting pod that is open.
  static #NO_CHOICES = {...GpuMap.NO_CHOICES, pod: ''};

  choices;
  #changed;

  // `changed` is called whenever `choices` has changed.
  constructor(changed) {
    this.#changed = changed;
    this.#read();
    addEventListener('popstate', () => {
      this.#read();
      changed();
    });
    // A click with a modifier key opens the link as the browser sees fit.
    addEventListener('click', (event) => {
      const changes = event.target.closest('a[data-changes]')?.dataset.changes;
      if (!changes || event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      this.choose(JSON.parse(changes));
    });
  }

  // With `amends`, Back does not return to the choices before, as suits a key that is typed.
  choose(changes, {amends = false} = {}) {
    this.choices = this.#after(changes);
    this.#changed();
    history[amends ? 'replaceState' : 'pushState'](null, '', Address.#urlOf(this.choices));
  }

  link(changes, ...content) {
    const link = withData(html('a', content), {changes: JSON.stringify(changes)});
    link.href = Address.#urlOf(this.#after(changes));
    return link;
  }

  // Only one panel is open at a time, and a new search starts with its closest matches.
  #after(changes) {
    return {...this.choices, ...(changes.node || changes.pod) && {node: '', pod: ''},
            ...'q' in changes && {loose: ''}, ...changes};
  }

  #read() {
    const query = new URLSearchParams(location.search);
    this.choices = Object.fromEntries(
        Object.keys(Address.#NO_CHOICES).map((name) => [name, query.get(name) ?? '']));
    if (this.choices.pod) this.choices.node = '';
  }

  static #urlOf(choices) {
    const url = new URL(location.href);
    url.search = new URLSearchParams(Object.entries(choices).filter(([, value]) => value));
    return url.href;
  }
}
