// What follows from the nodes of the cluster document, with no drawing.

const nodeFacts = (() => {
  const MAINTENANCE = {
    'driver-upgrade': 'In maintenance: its GPU driver is being changed',
    'mig-change': 'In maintenance: its MIG layout is being changed',
  };

  const modelOf = (gpu) => gpu.model || 'unknown model';
  const modelsOf = (node) => [...new Set(node.gpus.map(modelOf))].join(' + ') || 'No GPUs';
  const usableMib = (device) => device.usableMemoryMiB ?? device.memoryMiB;
  const taintText = ({key, value, effect}) => `${key}${value && `=${value}`}:${effect}`;
  const isTainted = (node) => node.taints.some(({effect}) => effect !== 'PreferNoSchedule');
  const isIdle = (gpu) => gpu.inService && gpu.pods.length === 0 && !gpu.kept;
  // The unbooked thousandths of a card or a slice that are kept for pending pods.
  const keptMilli = (device) => device.kept?.milli ?? 0;
  const hasGpuPods = (node) => node.gpus.some((gpu) => gpu.pods.length > 0);
  const isEmpty = (node) => !hasGpuPods(node) && node.otherPods === 0;
  // Why the card takes no pods, or ''.
  const faultOf = (node, gpu) => gpu.trouble || node.trouble;

  function troubleText({trouble, maintenance}) {
    return MAINTENANCE[maintenance] ?? (trouble && trouble[0].toUpperCase() + trouble.slice(1));
  }

  // A {gpu} for each whole card, and a {gpu, slice} for each slice of the others.
  function devicesOf(node) {
    return node.gpus.flatMap(
        (gpu) => gpu.migSlices.length ? gpu.migSlices.map((slice) => ({gpu, slice})) : [{gpu}]);
  }

  // The thousandths of a device that are neither booked nor kept, and have the memory and a
  // client slot to match.
  function freeMilli({gpu, slice}) {
    const device = slice ?? gpu;
    if (!gpu.inService || gpu.overbooked || device.usedClients >= device.maxClients) return 0;
    const freeMib = usableMib(device) - device.usedMemoryMiB - (device.kept?.memoryMiB ?? 0);
    const byMemory = usableMib(device) ? Math.floor(1000 * freeMib / usableMib(device)) : 1000;
    return Math.max(0, Math.min(1000 - device.usedMilli - keptMilli(device), byMemory));
  }

  const hasRoom = (gpu) => devicesOf({gpus: [gpu]}).some((device) => freeMilli(device) > 0);

  // The device with the most room, as {milli, text}. A slice counts as its part of the card.
  function mostFree(nodes) {
    let most = {milli: 0, text: ''};
    for (const {gpu, slice} of nodes.flatMap(devicesOf)) {
      const free = freeMilli({gpu, slice});
      const milli = slice ? free * (slice.memoryMiB || 1) / (gpu.memoryMiB || 1000) : free;
      if (milli > most.milli) most = {milli, text: slice?.profile ?? `${amount(free / 10)}%`};
    }
    return most;
  }

  // `booked` and `kept` are in GPUs; `share` and `memory` are parts of 1, and NaN where there is no
  // whole.
  function totalsOf(nodes) {
    const gpus = nodes.flatMap((node) => node.gpus);
    const booked = sum(gpus, (gpu) => gpu.usedMilli) / 1000;
    return {
      gpus: gpus.length,
      booked,
      share: booked / gpus.length,
      memory: sum(gpus, (gpu) => usableMib(gpu) && gpu.usedMemoryMiB) / sum(gpus, usableMib),
      kept: sum(gpus, (gpu) => gpu.inService ? keptMilli(gpu) : 0) / 1000,
      idle: gpus.filter(isIdle).length,
      closed: gpus.filter((gpu) => !gpu.inService).length,
      pods: sum(nodes, (node) => new Set(node.gpus.flatMap((gpu) => gpu.pods)).size),
      mostFree: mostFree(nodes),
    };
  }

  // Only none reads as 0%, and only all as 100%.
  function percentText(part) {
    const tenths = Math.round(1000 * part);
    return `${amount((part > 0 && part < 1 ? Math.min(999, Math.max(1, tenths)) : tenths) / 10)}%`;
  }

  function bookedText({gpus, booked, share, kept, idle, closed}) {
    if (gpus === 0) return '';
    return `${amount(booked)} of ${plural(gpus, 'GPU')} booked (${percentText(share)}) · ` +
        (kept ? `${amount(kept)} kept · ` : '') +
        `${amount(idle)} idle${closed ? ` · ${amount(closed)} out of service` : ''}`;
  }

  return {modelOf, modelsOf, usableMib, taintText, troubleText, isTainted, isIdle, hasGpuPods,
          isEmpty, faultOf, devicesOf, keptMilli, freeMilli, hasRoom, totalsOf, percentText,
          bookedText};
})();
