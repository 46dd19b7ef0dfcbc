// The fields of the API's replies that the page reads. Each interface has the name
// of its schema in openapi.yaml, and a Go test holds it to that schema.

interface Finding { code: string; message: string }
interface Term { device: string; cause: string; ms: number }
interface Remedy { field: string; value: string; message: string; decode_tps: number | null }

interface DeviceMemory {
  device: string; name: string;
  weight_bytes: number; kv_cache_bytes: number; buffer_bytes: number; used_bytes: number;
  capacity_bytes: number | null; free_bytes: number | null;
}

interface Evidence {
  model: string; quant: string; engine: string; cpu: string; gpu: string; gpu_count: number;
  depth: number; batch: number; decode_tps: number; date: string; source: string;
}

interface Estimate {
  model: string; parameters_b: number; quant: string; engine: string; backend: string; placement: string;
  machine: string; cpu: string; sockets: number; gpu: string; gpu_count: number; nodes: number;
  tp: number; pp: number; ep: number; dp: number;
  speculation: string; accept_length: number; speculation_gain: number | null; break_even_accept_length: number | null;
  depth: number; context: number; batch: number; prompt_tokens: number; output_tokens: number;
  fits: boolean; short_bytes: number; would_fit: Remedy[]; max_batch: number | null;
  decode_tps: number | null; decode_tps_per_sequence: number | null;
  decode_tps_low: number | null; decode_tps_high: number | null; ceiling_tps: number | null;
  replicas: number; decode_tps_all_replicas: number | null;
  prefill_tps: number | null; time_to_first_token_s: number | null;
  step_ms: number | null; bottleneck: string; breakdown: Term[]; memory: DeviceMemory[];
  basis: string; measured_at: string | null; correction: number; estimator_version: string;
  evidence: Evidence[]; engine_args: string; engine_env: string; warnings: Finding[];
  engine_command: string; engine_version: string;
  concurrency: number; request_rate: number; requests: number; shared_prefix_tokens: number; max_sequences: number;
  decode_workers: number; prefill_workers: number; prefill_tp: number; prefill_gpu: string;
  output_tps: number | null; output_tps_low: number | null; output_tps_high: number | null; requests_per_s: number | null;
  tpot_ms: number | null; tpot_ms_low: number | null; tpot_ms_high: number | null; tpot_p95_ms: number | null;
  ttft_median_ms: number | null; ttft_p95_ms: number | null; ttft_p99_ms: number | null;
  running_batch: number | null; waiting_requests: number | null; max_request_rate: number | null; saturated: boolean | null;
  peak_cache_share: number | null; upgrade: string; upgrade_query: string;
  limited_by: string; gpu_short_bytes: number; would_fit_gpus: Remedy[];
}

interface SweepRow extends Estimate { error?: string }

interface Part {
  name: string; quantity: number; unit_price: number | null; total: number | null; price_source: string; price_kind: string; price_date: string;
}

interface PlanOption extends Estimate {
  rank: number; label: string; verdict: string; reason: string; hardware: string; setup: string; system_kind: string; parts: Part[];
  cost: number | null; total_cost: number | null; monthly_cost: number | null; total_cost_per_million_tokens: number | null;
  electricity_cost: number | null; hosting_cost: number | null; support_cost: number | null;
  instances: number; price_per_hour: number | null; unpriced: string; price_basis: string;
  max_users: number; max_rate_in_target: number | null; tps_per_user: number | null; first_token_s: number | null;
  power_w: number; rack_units: number; total_nodes: number; gpus_per_node: number;
}

interface PlanAssumption { field: string; label: string; value: string; text: string; given: boolean }
interface PriceCorrection { cell: string; part?: string; unit_price?: string; leave_out?: boolean }

interface PriceRow {
  cell: string; text: string; column: string; written: string; supplier: string; part: string; unit_price: number | null; currency: string;
  used: boolean; corrected: boolean; note: string; choices: string[];
}

interface Plan {
  question: string; recommendation: string; summary: string; currency: string; margin: string;
  min_tps_per_user: number; request_rate: number | null; amortisation_years: number; utilisation: number;
  break_even_utilisation: number | null; payback_month: number | null;
  searched: number; warnings: Finding[]; assumptions: PlanAssumption[]; price_rows: PriceRow[];
  options: PlanOption[]; near_misses: PlanOption[]; node_sizes: PlanOption[]; rentals: PlanOption[]; unpriced_options: PlanOption[];
}

interface BenchmarkOutline { tool: string; rows: number; model: string; parameters: number; quant: string; cpu: string; gpu: string }

interface Recognition {
  kind: string; query: string; missing: string[]; like_models: string[];
  benchmark?: BenchmarkOutline; machine?: Topology; model?: Model;
}

interface DiagnosisRow {
  line: number; quant: string; placement: string; gpu_layers: number; threads: number; kv_type: string;
  depth: number; batch: number; prompt_tokens: number; output_tokens: number; verdict: string;
  measured_decode_tps: number | null; decode_tps: number | null; decode_tps_low: number | null; decode_tps_high: number | null;
  measured_prefill_tps: number | null; prefill_tps: number | null;
  concurrency: number | null; request_rate: number | null; measured_output_tps: number | null; output_tps: number | null;
  measured_tpot_ms: number | null; tpot_ms: number | null; tpot_ms_low: number | null; tpot_ms_high: number | null;
  measured_ttft_median_ms: number | null; ttft_median_ms: number | null;
  better_setting: string; better_decode_tps: number | null; better_prefill_tps: number | null;
}

interface Diagnosis {
  tool: string; model: string; engine: string; machine: string; cpu: string; gpu: string;
  findings: Finding[]; rows: DiagnosisRow[]; correction: object | null;
}

interface Model {
  architecture: string; origin: string; layers: number; quant: string; weight_bytes: number; warnings: Finding[];
  model: string; short_name: string; parameters: number; active_parameters: number; experts: number; max_context: number;
}

interface Engine { name: string; backends: string[] }
interface CatalogGPU { name: string; memory_gib: number; bandwidth_gbps: number }
interface CatalogCPU { name: string; cores: number; bandwidth_gbps: number }
interface MachineRow { name: string; cpu: string; gpu: string; memory_bytes?: number; measured_at?: string; other_hardware?: boolean }
interface Job { id: string; kind: string; created_at: string; status: string; progress: number; step: string; error?: Problem }
interface Problem { detail: string; field?: string }

interface BandwidthResult {
  kernel: string; device: string; measured_at: string; gbps: number; noisy: boolean;
  isa: string; size_mib: number; threads: number;
  memory?: string; memory_node?: number; numa_node?: number; l3_domain?: number;
}

interface GEMVResult { format: string; rows: number; cols: number; batch: number }

type Measurement = Omit<BandwidthResult, 'kernel'> & Partial<BandwidthResult & GEMVResult>;

interface DecodeResult {
  quant: string; quant_overrides?: string; kv_type: string; depth: number; batch: number; threads: number;
  decode_tps: number; layers: number; layers_run: number; measured_at: string; warnings: Finding[];
}

interface FormatRate { format: string; gbps: number }
interface ThreadRate { threads: number; gbps: number }

interface CPUMeasurement {
  isa: string; threads: number; noisy: boolean; read_by_threads: ThreadRate[]; gemv: FormatRate[];
  read_gbps: number; write_gbps: number; copy_gbps: number; triad_gbps: number; core_read_gbps: number;
}

interface GPUMeasurement {
  index: number; device: string; name: string; noisy: boolean; gemv: FormatRate[];
  read_gbps: number; copy_gbps: number; host_to_device_gbps: number; device_to_host_gbps: number;
}

interface Profile { measured_at?: string; cpu?: CPUMeasurement; gpus: GPUMeasurement[]; warnings: Finding[] }

interface CPU { id: number; core: number; socket: number; numa_node?: number; l3_domain?: number; efficiency?: boolean }
interface L3Domain { index: number; size_bytes?: number }
interface NUMANode { id: number; socket?: number; memory_bytes?: number; memory_only: boolean }
interface GPUPair { gpu_a: number; gpu_b: number; path: string; links?: number; peer_access: string; reason: string }

interface DIMMSummary {
  type?: string; slots: number; slots_filled: number; size_bytes?: number; configured_mts?: number; peak_gbps?: number;
}

interface GPU {
  index: number; vendor: string; name?: string; memory_bytes?: number; numa_node?: number;
  pcie_generation?: number; pcie_width?: number; mig_instances: unknown[]; partitions: unknown[];
}

interface NIC {
  index: number; name?: string; link_layer?: string; rate_gbps?: number; rdma?: boolean; numa_node?: number;
  pcie_generation?: number; pcie_width?: number;
}

interface Topology {
  sources: string[];
  product?: string; cpu_model?: string; instruction_sets: string[]; sockets?: number; cores?: number; threads?: number;
  cpus: CPU[]; usable_cpus: number[]; cpu_quota_cpus?: number; l3_domains: L3Domain[]; numa_nodes: NUMANode[];
  memory_bytes?: number; dimm_summary?: DIMMSummary;
  gpus: GPU[]; nics: NIC[]; gpu_pairs: GPUPair[]; peer_groups: number[][]; peer_groups_inferred: boolean;
  findings: Finding[];
}
