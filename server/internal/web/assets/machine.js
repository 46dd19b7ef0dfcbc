// The This machine view: how the host or a saved machine is wired, and what it was measured to reach.

import { Answer } from './answer.js';
import { ask } from './api.js';
import { calibrationCard } from './calibration.js';
import { decodeCard } from './decode.js';
import { fill, h } from './dom.js';
import { Inputs } from './form.js';
import { bytes, counted, moment, number, phrase } from './format.js';
import { historyCalls, historyCards } from './history.js';
import { readJobs } from './jobs.js';
import { linkTo } from './link.js';
import { card, facts, findings, note, reproduce } from './parts.js';
import { rateCards } from './rates.js';
import { linksCard, wiringCard } from './wiring.js';

/** @import { Call } from './api.js' */

/**
 * @typedef {object} HostCards the parts of the host's page that outlast a new profile
 * @property {ReturnType<typeof calibrationCard>} calibration
 * @property {ReturnType<typeof decodeCard>} decode
 * @property {(calls: Call[]) => HTMLElement} share
 */

const LOCAL = 'local';

/** @type {View} */
export const machineView = {
  name: 'machine',
  title: 'This machine',
  question: 'What is in this machine, and what does it reach?',
  example: {},
  open(visit) {
    const region = new Answer(visit.signal);
    const chooser = h('div', { class: 'actions', onchange: choose });
    /** @type {Inputs | undefined} */
    let inputs;
    const share = h('div');
    /** @type {Call[]} */
    let shownCalls = [];
    /** @type {HostCards} */
    const cards = {
      calibration: calibrationCard(visit.signal, load),
      decode: decodeCard(visit.state, visit.signal, (fields) => {
        visit.remember(fields);
        cards.share(shownCalls);
      }),
      share(calls) {
        shownCalls = calls;
        return fill(share, reproduce(...calls));
      },
    };

    function choose() {
      visit.remember(new URLSearchParams(inputs?.read()));
      load();
    }

    async function load() {
      const focused = document.activeElement;
      const name = (inputs?.read() ?? visit.state).get('machine') || LOCAL;
      await region.load(async (signal) => {
        // Jobs come first, so that one which ends after the profile was read is seen to end.
        await readJobs();
        /** @type {MachineRow[]} */
        const saved = await ask({ path: 'v1/machines' }, signal);
        const others = saved.map((row) => row.name).filter((each) => each !== LOCAL);
        if (!inputs && (others.length || name !== LOCAL)) {
          const choices = Object.fromEntries(others.map((each) => [each, each]));
          inputs = new Inputs(visit.state, { machine: { label: 'Machine', empty: 'The host of this server', choices } });
          chooser.append(inputs.grid(['machine']));
        }
        return name === LOCAL ? host(saved, cards, signal) : savedMachine(name, signal);
      });
      // Moving a control into the new cards takes the focus from it.
      if (focused instanceof HTMLElement && document.activeElement === document.body) focused.focus({ preventScroll: true });
    }
    load();
    return h('div', { class: 'stack' }, chooser, region.element);
  },
};

/** @param {MachineRow[]} saved @param {HostCards} cards @param {AbortSignal} signal */
async function host(saved, cards, signal) {
  const local = saved.find(({ name }) => name === LOCAL);
  const calibrated = Boolean(local?.measured_at && !local.other_hardware);
  const calls = [{ path: 'v1/topology' }, ...historyCalls, ...(calibrated ? [{ path: `v1/machines/${LOCAL}/profile` }] : [])];
  const [topology, bandwidth, gemv, profile] = await Promise.all(calls.map((call) => ask(call, signal)));
  return [
    overview(topology.product || 'The host of this server', topology, calibrated && LOCAL),
    wiringCard(topology),
    linksCard(topology),
    cards.calibration(local, profile),
    cards.decode(profile),
    profile && rateCards(profile),
    historyCards(bandwidth, gemv),
    cards.share(calls),
  ];
}

/** @param {string} name @param {AbortSignal} signal */
async function savedMachine(name, signal) {
  const path = `v1/machines/${encodeURIComponent(name)}`;
  const calls = [{ path }, { path: `${path}/profile` }];
  const [{ topology }, profile] = await Promise.all(calls.map((call) => ask(call, signal)));
  return [
    overview(name, topology, name),
    wiringCard(topology),
    linksCard(topology),
    card('Calibration', measuredNote(profile), findings(profile.warnings ?? [])),
    profile.measured_at && rateCards(profile),
    reproduce(...calls),
  ];
}

/** @param {Profile} profile */
function measuredNote({ measured_at }) {
  return note(measured_at ? `Measured on ${moment(measured_at)}.` : 'This machine was described, not measured, so its estimates rest on datasheets.');
}

/** @param {string} title @param {Topology} topology @param {string | false} machine its name in an estimate, where it has one */
function overview(title, topology, machine) {
  const { cpu_model, sockets, cores, threads, memory_bytes, dimm_summary: dimms, gpus, instruction_sets } = topology;
  const example = new URLSearchParams({ model: 'llama-3.1-8b', quant: 'Q4_K_M', machine: machine || '' });
  return h('section', { class: 'card summary' }, h('h2', {}, title),
    facts([
      ['CPU', cpu_model || 'Not known', phrase(
        sockets && counted(sockets, 'socket'), cores && counted(cores, 'core'), threads && counted(threads, 'thread'),
        topology.cpu_quota_cpus && `limited to ${counted(topology.cpu_quota_cpus, 'CPU')}`)],
      ['Memory', memory_bytes || dimms?.size_bytes ? bytes(memory_bytes || dimms?.size_bytes) : 'Not known', dimms && phrase(
        dimms.type, dimms.configured_mts && `${dimms.configured_mts} MT/s`, `${dimms.slots_filled} of ${dimms.slots} slots`,
        dimms.peak_gbps && `${number(dimms.peak_gbps, 'GB/s')} peak`)],
      ['GPUs', gpus.length ? String(gpus.length) : 'None found', [...new Set(gpus.map((gpu) => gpu.name || gpu.vendor))].join(', ')],
      instruction_sets.length > 0 && ['Instruction sets', instruction_sets.join(', ')],
    ]),
    findings(topology.findings),
    machine && h('p', { class: 'onward' }, h('a', { href: linkTo('estimate', example) }, 'Estimate a model on this machine')));
}
