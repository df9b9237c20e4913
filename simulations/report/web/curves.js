// drawCurves(element, {mode, policies, eventTimes}): the allocation over the whole run and, beside
// it, a view in which policies that are a few points apart can be told from each other. With events,
// the second view is of the pods that wait, and both mark the events by their numbers.

const drawCurves = (() => {
  const DASHES = ['none', '8 4', '2 3', '10 3 2 3', '4 4', '14 5'];
  const MARKS = [
    'M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0', 'M-3.5-3.5h7v7h-7z', 'M0-5L4.5 3.5h-9z',
    'M0-5L5 0L0 5L-5 0z', 'M0 5L4.5-3.5h-9z', 'M-1.5-5h3v3.5h3.5v3h-3.5v3.5h-3v-3.5h-3.5v-3h3.5z',
  ];
  const MARGIN = {left: 48, right: 16, top: 22, bottom: 42};
  const HEIGHT = 330;
  const PAPER_WIDTH = 680;  // Within the margins of A4, and so of Letter.

  // A line is {name, style, shares, points}, and a point [x, y], in rising x. One that is `stepped`
  // stays level from each point to the next.
  const classOf = (line) => `series series-${line.style}`;
  const stroke = (line, d) =>
      svg('path', {class: 'line', d, 'stroke-dasharray': DASHES[line.style]});
  const mark = (line, x, y) =>
      svg('path', {d: MARKS[line.style], transform: `translate(${x} ${y})`});
  const sample = (line) => svg('svg', {class: classOf(line), width: 40, height: 12},
                               stroke(line, 'M0 6H40'), mark(line, 20, 6));

  // Between the points on either side; undefined beyond the line's ends.
  function valueAt({points, stepped}, x) {
    if (stepped) return points.findLast((point) => point[0] <= x)?.[1];
    const next = points.findIndex((point) => point[0] >= x);
    if (next <= 0) return points[0]?.[0] === x ? points[0][1] : undefined;
    const [[x0, y0], [x1, y1]] = [points[next - 1], points[next]];
    return y0 + (y1 - y0) * (x - x0) / (x1 - x0);
  }

  function extent(values, leastSpan) {
    const low = Math.min(...values);
    return [low, Math.max(...values, low + leastSpan)];
  }
  const xsOf = (lines) => lines.flatMap((line) => line.points.map((point) => point[0]));
  const ysOf = (lines) => lines.flatMap((line) => line.points.map((point) => point[1]));

  // About `count` round values within the range.
  function ticks([low, high], count) {
    const rough = (high - low) / count;
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
    const values = [];
    for (let i = Math.ceil(low / step); i * step <= high; ++i) {
      values.push(Number((i * step).toPrecision(12)));
    }
    return values;
  }

  function xAxisOf(mode, policies) {
    if (mode === 'steady') return {title: 'Time, in mean lifetimes', unit: '', divisor: 1};
    if (mode !== 'replay') return {title: 'Arrived load, % of GPU capacity', unit: '%', divisor: 1};
    const end = Math.max(0, ...policies.map((policy) => policy.curve.at(-1)?.[0] ?? 0));
    const [name, divisor] = [['days', 86400], ['hours', 3600], ['minutes', 60]].find(
        ([, seconds]) => end >= 3 * seconds) ?? ['seconds', 1];
    return {title: `Time, in ${name}`, unit: '', divisor};
  }

  function wholeRun(lines) {
    return {title: 'Whole run', note: '% of GPU capacity allocated', lines, unit: '%',
            x: extent([0, ...xsOf(lines)], 1), y: extent([0, ...ysOf(lines)], 100)};
  }

  // Where the curves level off.
  function closeUp(lines) {
    const [low, high] = extent(lines.map((line) => line.points.at(-1)[1]), 0);
    const margin = Math.max(2, (high - low) / 2);
    const y = [Math.max(0, low - margin), high + margin / 4];
    const xs = lines.flatMap((line) => line.points.filter(
        (_, i) => (line.points[i + 1] ?? line.points[i])[1] >= y[0]).map((point) => point[0]));
    return {title: 'Close-up of the end', note: '% allocated; the axes do not start at 0',
            lines, unit: '%', x: extent(xs, 1), y};
  }

  // With departures there is no end to look at, so each policy is set against the first.
  function differences(lines) {
    const [first] = lines;
    const apart = lines.map((line) => ({
      ...line,
      points: line.points.map(([x, y]) => [x, y - valueAt(first, x)]).filter(([, y]) => !isNaN(y)),
    })).filter((line) => line.points.length);
    const [low, high] = extent([-0.5, 0.5, ...ysOf(apart)], 0);
    const margin = (high - low) / 20;
    return {title: `Against ${first.name}`, note: 'percentage points more or less allocated',
            lines: apart, unit: '', x: extent([0, ...xsOf(apart)], 1),
            y: [low - margin, high + margin]};
  }

  // In GPUs, since a percentage of what is left would show the loss of nodes as a healthy cluster.
  function eventViews(lines, axis) {
    const column = (index) => lines.map((line) => ({
      ...line, stepped: true,
      points: line.timeline.map((step) => [step[0] / axis.divisor, step[index]]),
    }));
    const [allocated, [capacity], waiting] = [1, 2, 3].map(column);
    const view = (shown, highest) => ({
      lines: shown, unit: '', x: extent([0, ...xsOf(shown)], 1), y: [-highest / 40, highest * 1.03],
    });
    const whose = lines.length > 1 ? ` under ${capacity.name}` : '';
    return [
      {title: 'GPUs allocated', note: `the cluster's GPUs${whose} are shaded`, shade: capacity,
       ...view(allocated, Math.max(1, ...ysOf([capacity, ...allocated])))},
      {title: 'Pods waiting', note: 'for a place', ...view(waiting, Math.max(4, ...ysOf(waiting)))}];
  }

  // A line for each event. Those too close for a label each share one, such as "2–4".
  function eventMarks(xs, height) {
    const LABEL_WIDTH = 12 + 14 * String(xs.length).length;
    const groups = [];
    xs.forEach((x, index) => {
      if (x - groups.at(-1)?.x < LABEL_WIDTH) groups.at(-1).last = index + 1;
      else groups.push({x, first: index + 1});
    });
    return svg('g', {class: 'events'}, xs.map((x) => svg('path', {d: `M${x} -4V${height}`})),
               groups.map(({x, first, last}) => svg('text', {x, y: -9, 'text-anchor': 'middle'},
                                                    last ? `${first}–${last}` : `${first}`)));
  }

  function viewsOf(lines, mode, axis) {
    if (axis.events.length) return eventViews(lines, axis);
    const sharing = lines.filter((line) => line.shares);  // No sharing would flatten the rest.
    // A second chart helps only if they differ.
    if (new Set(sharing.map((line) => String(line.points))).size < 2) return [wholeRun(lines)];
    const podsLeave = mode === 'replay' || mode === 'steady';
    return [wholeRun(lines), podsLeave ? differences(sharing) : closeUp(sharing)];
  }

  function readings(view, axis, x) {
    const rows = view.lines.map((line) => [line, valueAt(line, x)])
        .filter(([, y]) => y !== undefined).sort((a, b) => b[1] - a[1]);
    return [html('b', `${axis.title}: ${Number(x.toPrecision(5))}`),
            html('table.readings', rows.map(([line, y]) => html(
                'tr', html('td', sample(line)), html('td', line.name),
                html('td', line.stepped ? amount(y) : y.toFixed(2) + view.unit))))];
  }

  function chart(view, axis, outerWidth) {
    const width = outerWidth - MARGIN.left - MARGIN.right;
    const height = HEIGHT - MARGIN.top - MARGIN.bottom;
    const toX = (x) => width * (x - view.x[0]) / (view.x[1] - view.x[0]);
    const toY = (y) => height * (view.y[1] - y) / (view.y[1] - view.y[0]);
    const label = (x, y, anchor, text) => svg('text', {x, y, 'text-anchor': anchor}, text);
    const pathOf = ({points, stepped}) => points.map(([x, y], i) =>
        i && stepped ? `H${toX(x)}V${toY(y)}` : `${i ? 'L' : 'M'}${toX(x)} ${toY(y)}`).join('');
    const shade = view.shade ?
        svg('path', {class: 'shade', d: `${pathOf(view.shade)}H${width}V${toY(0)}H0z`}) : [];
    const grid = [
      ...ticks(view.y, 7).flatMap((y) => [svg('path', {class: 'grid', d: `M0 ${toY(y)}H${width}`}),
                                          label(-8, toY(y) + 4, 'end', y + view.unit)]),
      ...ticks(view.x, width / 60).flatMap((x) => [
        svg('path', {class: 'grid', d: `M${toX(x)} 0V${height + 4}`}),
        label(toX(x), height + 18, 'middle', x + axis.unit)]),
      label(width / 2, height + 37, 'middle', axis.title),
    ];
    // Each line has its marks elsewhere, so that coinciding lines all show. The first is on top.
    const curves = view.lines.map((line) => {
      const marks = [0, 1, 2, 3].flatMap((i) => {
        const x = view.x[0] + (view.x[1] - view.x[0]) * (i + (line.style + 0.5) / MARKS.length) / 4;
        const y = valueAt(line, x);
        return y === undefined ? [] : mark(line, toX(x), toY(y));
      });
      const [lastX, lastY] = line.points.at(-1);
      marks.push(mark(line, toX(lastX), toY(lastY)));
      return svg('g', {class: classOf(line)}, stroke(line, pathOf(line)), marks);
    }).reverse();

    // With room for a mark at the top and on the right.
    const clip = {y: -6, width: width + 6, height: height + 6,
                  viewBox: `0 -6 ${width + 6} ${height + 6}`};
    const cursor = svg('path', {class: 'cursor'});
    const element = svg(
        'svg', {class: 'chart', width: outerWidth, height: HEIGHT, role: 'img',
                viewBox: `0 0 ${outerWidth} ${HEIGHT}`, 'aria-label': `${view.title}: ${view.note}`},
        svg('g', {transform: `translate(${MARGIN.left} ${MARGIN.top})`}, shade, grid,
            eventMarks(axis.events.map(toX), height), svg('svg', clip, curves, cursor)));
    const stops = xsOf(view.lines).filter((x) => x >= view.x[0]);
    element.onpointermove = (event) => {
      const at = event.clientX - element.getBoundingClientRect().left - MARGIN.left;
      const x = stops.reduce((a, b) => Math.abs(toX(a) - at) <= Math.abs(toX(b) - at) ? a : b);
      cursor.setAttribute('d', `M${toX(x)} 0V${height}`);
      tooltip.show(event, readings(view, axis, x));
    };
    element.onpointerleave = () => {
      cursor.removeAttribute('d');
      tooltip.hide();
    };
    return html('div', html('h3', `${view.title} `, html('span.muted', view.note)), element);
  }

  return (element, {mode, policies, eventTimes}) => {
    const axis = xAxisOf(mode, policies);
    axis.events = eventTimes.map((seconds) => seconds / axis.divisor);
    const lines = policies.map(({name, shares, curve, timeline}, index) => ({
      name, shares, timeline, style: index % MARKS.length,
      points: curve.map(([x, y]) => [x / axis.divisor, y]),
    })).filter((line) => line.points.length);
    const hidden = new Set();
    const [charts, printed] = [html('div.charts.screen-only'), html('div.charts.paper-only')];

    function drawInto(place, room) {
      const shown = lines.filter((line) => !hidden.has(line));
      if (shown.length === 0) return place.replaceChildren(html('p.muted', 'No curve to show.'));
      const views = viewsOf(shown, mode, axis);
      const columns = room < 800 ? 1 : views.length;
      const width = Math.max(240, Math.floor(room / columns) - 8);
      place.replaceChildren(...views.map((view) => chart(view, axis, width)));
    }
    const draw = () => drawInto(charts, charts.clientWidth);

    const legend = lines.map((line) => {
      const button = html('button.legend', sample(line), line.name);
      button.ariaPressed = true;
      button.title = 'Show or hide';
      button.onclick = () => {
        if (!hidden.delete(line)) hidden.add(line);
        button.ariaPressed = !hidden.has(line);
        draw();
      };
      return button;
    });
    element.replaceChildren(html('div.controls', legend), charts, printed);
    addEventListener('resize', draw);
    addEventListener('beforeprint', () => drawInto(printed, PAPER_WIDTH));
    draw();
  };
})();
