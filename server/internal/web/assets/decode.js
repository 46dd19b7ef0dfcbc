// A model's decode step as measured on this host's CPU or a GPU, beside the estimate of the same step.

import { Answer } from './answer.js';
import { ask, curl } from './api.js';
import { bars } from './bars.js';
import { tone } from './chart.js';
import { h } from './dom.js';
import { FIELDS, numeric } from './fields.js';
import { Inputs } from './form.js';
import { counted, interval, moment, number, percent, phrase } from './format.js';
import { changed, pick } from './link.js';
import { asJob, measuringControls } from './measuring.js';
import { card, copyable, findings, note } from './parts.js';

const EXAMPLE = { model: 'llama-3.1-8b', quant: 'Q4_K_M' };
/** What an estimate and a measurement both take. */
const STEP = ['model', 'quant', 'depth', 'batch', 'threads'];
/** @type {Record<string, import('./fields.js').Field>} */
const DECODE_FIELDS = {
  ...FIELDS,
  device: { label: 'Device', empty: 'cpu', hint: 'Or a GPU, such as cuda:0' },
  size_mib: numeric('Most memory (MiB)', 'automatic', 'With less, fewer layers run'),
  duration_s: numeric('Seconds of samples', 'automatic'),
};

/**
 * Returns what draws the card. Its form outlasts each drawing.
 * @param {URLSearchParams} state @param {AbortSignal} signal @param {(fields: URLSearchParams) => void} remember
 */
export function decodeCard(state, signal, remember) {
  const inputs = new Inputs(state.has('model') ? state : changed(state, EXAMPLE), DECODE_FIELDS);
  const region = new Answer(signal);
  /** @type {Profile | undefined} */
  let profile;

  function load() {
    inputs.blame();
    const fields = inputs.read();
    return region.load((latest) => comparison(fields, profile, latest), (problem) => inputs.blame(problem));
  }

  function follow() {
    if (signal.aborted) return;
    remember(inputs.read());
    load();
  }

  const form = h('div', { class: 'stack decode' },
    h('div', { class: 'stack', onchange: follow }, inputs.grid(['model', 'quant', 'depth', 'device']), inputs.fold('More options', ['batch', 'threads', 'size_mib', 'duration_s'])),
    measuringControls(signal, { kind: 'decode', noun: 'measurement', label: 'Measure this model', call: () => measurement(inputs.read()), refresh: load }));

  return (/** @type {Profile | undefined} */ current) => {
    profile = current;
    load();
    return card('A model on this host',
      note('Runs the model’s decode step on tokenroof’s own kernels, with random weights. It takes some seconds, and downloads nothing.'),
      h('div', { class: 'pair' }, form, region.element));
  };
}

/** What is no plain number goes as text, for the server to judge. @param {URLSearchParams} fields */
function measurement(fields) {
  return asJob('v1/decode', Object.fromEntries([...fields].map(([name, text]) =>
    [name, DECODE_FIELDS[name].numeric && Number.isFinite(Number(text)) ? Number(text) : text])));
}

/** The fields that put an estimate on a device, if that was calibrated. @param {string} device @param {Profile | undefined} profile @returns {Record<string, string> | false} */
function placeOn(device, profile) {
  if (!profile) return false;
  if (device === 'cpu') return { machine: 'local', placement: 'cpu' };
  const gpu = profile.gpus.find((each) => each.device === device);
  return gpu ? { machine: 'local', placement: 'gpu', devices: String(gpu.index) } : false;
}

/** @param {URLSearchParams} fields @param {Profile | undefined} profile @param {AbortSignal} signal */
async function comparison(fields, profile, signal) {
  if (!fields.has('model')) return note('Name a model.');
  const device = (fields.get('device') ?? 'cpu').toLowerCase();
  const place = placeOn(device, profile);
  /** @type {[Estimate | false, DecodeResult[]]} */
  const [estimate, stored] = await Promise.all([
    place && ask({ path: 'v1/estimate', query: changed(pick(fields, STEP), place) }, signal),
    ask({ path: 'v1/decode', query: changed(pick(fields, ['model']), { device }) }, signal),
  ]);
  const measured = stored.findLast((run) => isSameStep(run, fields, estimate));
  return h('div', { class: 'stack decode', id: 'decode-rates' },
    bars([...(estimate && estimate.fits ? [estimatedBar(estimate)] : []), ...(measured ? [measuredBar(measured)] : [])]),
    note(relation(estimate, measured, device === 'cpu' ? 'this host' : device)),
    measured && [
      note(phrase(`Measured on ${moment(measured.measured_at)}`, measured.quant, device === 'cpu' ? counted(measured.threads, 'thread') : device,
        `${measured.layers_run} of ${measured.layers} layers ran`)),
      findings(measured.warnings),
    ],
    h('details', {}, h('summary', {}, 'From a script'), copyable('curl to measure', curl(measurement(fields)))));
}

/** The estimate holds the fields as the server read them. @param {DecodeResult} run @param {URLSearchParams} fields @param {Estimate | false} estimate */
function isSameStep(run, fields, estimate) {
  const { quant, depth, batch } = estimate || {
    quant: fields.get('quant') ?? run.quant, depth: Number(fields.get('depth') ?? 0), batch: Number(fields.get('batch') ?? 1),
  };
  return run.quant.toLowerCase() === quant.toLowerCase() && !run.quant_overrides && run.kv_type === 'f16'
    && run.depth === depth && run.batch === batch && run.threads === Number(fields.get('threads') ?? run.threads);
}

/** @param {Estimate} estimate @returns {import('./bars.js').Bar} */
function estimatedBar(estimate) {
  return {
    label: `Estimated for ${estimate.engine}`,
    text: `${number(estimate.decode_tps, 'tokens/s')} (${interval(estimate)})`,
    parts: [{ value: estimate.decode_tps ?? 0, tone: tone(0) }],
    interval: [estimate.decode_tps_low ?? 0, estimate.decode_tps_high ?? 0],
  };
}

/** @param {DecodeResult} run @returns {import('./bars.js').Bar} */
function measuredBar({ decode_tps }) {
  return { label: 'Measured', text: number(decode_tps, 'tokens/s'), parts: [{ value: decode_tps, tone: tone(2) }] };
}

/** @param {Estimate | false} estimate @param {DecodeResult | undefined} measured @param {string} where */
function relation(estimate, measured, where) {
  if (!estimate) return `The estimate appears here once ${where} is calibrated.`;
  if (!estimate.decode_tps) return `The model does not fit the memory of ${where}, so it has no estimate. A measurement runs some of its layers.`;
  if (!measured) return 'This step has not been measured.';
  return `The measured rate is ${percent(measured.decode_tps / estimate.decode_tps)} of the estimate. The two can differ because ${estimate.engine} has other kernels.`;
}
