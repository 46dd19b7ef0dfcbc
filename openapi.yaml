openapi: 3.0.3
info:
  title: tokenroof
  version: 1.0.0
  description: |
    How many tokens per second a language model reaches on given hardware, and what limits it.

    Fields carry their unit: `gbps` is 10^9 bytes a second, `gib` is 2^30 bytes. An empty value or a null in
    a request is an absent one, and an unknown field is refused. Errors are RFC 9457 problem documents whose
    `detail` names the field and the remedy. Lists are never null, and come as CSV with `Accept: text/csv`.
    Later releases add fields and values, so a client should ignore what it does not know.

    Each operation's `x-access` says who may call it: `public` needs no token, `read` takes either token, and
    `store` and `measure` take the full one. A body may be 1 MiB unless `x-max-body-bytes` says otherwise.
    Four operations marked `x-heavy` run at a time.
security:
  - {}
  - token: []
tags:
  - {name: estimates, description: 'Tokens per second for a model on some hardware, and what to buy.'}
  - {name: measurements, description: 'What this host is and what it reaches. One measurement runs at a time.'}
  - {name: catalog, description: 'Models, machines, datasheets and engines.'}
  - {name: service, description: The server itself.}
  - {name: pages, description: 'What is not JSON: the web page, this contract and Prometheus metrics.'}
  - {name: grafana, description: "The routes of simPod's JSON data source. They accept unknown fields."}

# Components come before paths because YAML anchors do. go generate writes what lies
# between "fields" and "end" comments, from estimate.Request and estimate.Result.
components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: 'Needed where the server was given --token or --read-token.'}
  parameters:
    Prefer:
      name: Prefer
      in: header
      description: respond-async answers 202 with a job at once, in place of waiting for the result.
      schema: {type: string, example: respond-async}
  responses:
    Problem:
      description: >-
        400 a bad value, 401 or 403 not allowed, 404 no such resource, 409 something must happen first, such as
        a calibration, 413 past a limit, 422 a combination that cannot work, 429 busy (see Retry-After), 507 a full disk.
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem'}
    Accepted:
      description: The job that will do the work.
      headers:
        Location: {schema: {type: string}, description: Where to poll the job.}
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Job'}
  schemas:
    EstimateRequest:
      description: The vocabulary of an estimate. Only the model is required.
      type: object
      example: {model: llama-3.1-8b, quant: Q4_K_M, gpu: RTX 3090, depth: 4096}
      additionalProperties: false
      properties:
        # fields: request
        model: &model {type: string, maxLength: 200, example: meta-llama/Meta-Llama-3.1-8B,
          description: &model_is "A Hugging Face id, a short name or a saved model, in any letter case. Required unless parameters_b is given."}
        parameters_b: &parameters_b {type: number, minimum: 0, exclusiveMinimum: true, maximum: 100000,
          description: &parameters_b_is "Billions of parameters, for a model of typical shape that no catalog has."}
        active_parameters_b: &active_parameters_b {type: number, minimum: 0, exclusiveMinimum: true, maximum: 100000,
          description: &active_parameters_b_is "Billions of those that one token reads, for a mixture of experts."}
        quant: &quant {type: string, maxLength: 200, example: Q4_K_M,
          description: &quant_is "A mix, a bare tensor type, or 4bit and 8bit for the engine's usual one. Default: as the model was published."}
        size_gib: &size_gib {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1000000,
          description: &size_gib_is "The real file's size, which then wins over the computed one."}
        quant_overrides: &quant_overrides {type: string, maxLength: 1000, x-commas: true,
          description: &quant_overrides_is "Types for classes of tensors, such as attention=Q8_0,output=Q8_0."}
        machine: &machine {type: string, maxLength: 200,
          description: &machine_is "A saved machine, whose gaps the other hardware fields fill. Default: local, when no hardware is named."}
        profile_id: &profile_id {type: string, maxLength: 200,
          description: &profile_id_is "Pins one profile of the machine, so that a later calibration does not change the answer."}
        cpu: &cpu {type: string, maxLength: 200,
          description: &cpu_is "A name from /v1/hardware/cpus, as people or drivers write it."}
        sockets: &sockets {type: integer, minimum: 1, maximum: 64,
          description: &sockets_is "CPU sockets."}
        memory_type: &memory_type {type: string, maxLength: 200,
          description: &memory_type_is "Such as DDR5-6400. Default: the CPU's fastest."}
        memory_channels: &memory_channels {type: integer, minimum: 1, maximum: 128,
          description: &memory_channels_is "Filled channels per socket. Default: all of the CPU's."}
        memory_gib: &memory_gib {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1000000,
          description: &memory_gib_is "Host memory. Default: enough."}
        gpu: &gpu {type: string, maxLength: 2000, x-commas: true,
          description: &gpu_is "A name from /v1/hardware/gpus, or several with commas for mixed cards."}
        gpu_count: &gpu_count {type: integer, minimum: 0, maximum: 1024,
          description: &gpu_count_is "GPUs per node, at most 128."}
        interconnect: &interconnect {type: string, maxLength: 200,
          description: &interconnect_is "nvlink, xgmi, pcie_p2p or host. Default: the card's usual."}
        mig_profile: &mig_profile {type: string, maxLength: 200,
          description: &mig_profile_is "Run on one MIG slice, such as 3g.40gb."}
        mps_clients: &mps_clients {type: integer, minimum: 1, maximum: 1024,
          description: &mps_clients_is "Processes that share the GPU or the MIG slice through MPS."}
        nodes: &nodes {type: integer, minimum: 1, maximum: 4096,
          description: &nodes_is "Hosts that run the model together, at most 1,024."}
        network: &network {type: string, maxLength: 200,
          description: &network_is "Between nodes: infiniband, roce or ethernet. Default: that of the card's usual host."}
        cpu_bandwidth_gbps: &cpu_bandwidth_gbps {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1000000,
          description: &cpu_bandwidth_gbps_is "Attainable read bandwidth over all sockets, in place of the catalog's."}
        gpu_bandwidth_gbps: &gpu_bandwidth_gbps {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1000000,
          description: &gpu_bandwidth_gbps_is "Peak bandwidth of a GPU that no catalog has, or in place of the catalog's."}
        gpu_memory_gib: &gpu_memory_gib {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1000000,
          description: &gpu_memory_gib_is "Memory of a GPU that no catalog has, or in place of the catalog's."}
        placement: &placement {type: string, maxLength: 200,
          description: &placement_is "auto (the default, the fastest that fits), cpu, gpu, layer_split, row_split, tensor_parallel, partial or cpu_moe."}
        gpu_layers: &gpu_layers {type: integer, minimum: 0, maximum: 1048576,
          description: &gpu_layers_is "For partial, the layers on GPUs. Default: as many as fit."}
        cpu_moe_layers: &cpu_moe_layers {type: integer, minimum: 0, maximum: 1048576,
          description: &cpu_moe_layers_is "For cpu_moe, the layers whose experts stay on the CPU. It counts MoE layers only, unlike llama.cpp's flag. Default: all."}
        devices: &devices {type: string, maxLength: 2000, x-commas: true,
          description: &devices_is "The indices of the GPUs to use, such as 0,2."}
        threads: &threads {type: integer, minimum: 1, maximum: 4096,
          description: &threads_is "CPU threads."}
        numa: &numa {type: string, maxLength: 200,
          description: &numa_is "How threads and pages spread over sockets: distribute, isolate, mirror or none."}
        engine: &engine {type: string, maxLength: 200,
          description: &engine_is "A name from /v1/engines. Default: llama.cpp."}
        backend: &backend {type: string, maxLength: 200,
          description: &backend_is "Such as cuda, rocm, vulkan or metal. Default: the hardware's own."}
        depth: &depth {type: integer, minimum: 0, maximum: 16777216, example: 4096,
          description: &depth_is "Tokens already cached per sequence. Default: context, a full cache, or 0 when neither is given."}
        context: &context {type: integer, minimum: 1, maximum: 16777216,
          description: &context_is "Tokens allocated per sequence. Default: what the workload needs, and at least 512."}
        batch: &batch {type: integer, minimum: 1, maximum: 65536,
          description: &batch_is "Concurrent sequences. Default: 1."}
        kv_type: &kv_type {type: string, maxLength: 200,
          description: &kv_type_is "The cache's type, such as f16, or keys and values apart as in q8_0/f16."}
        prompt_tokens: &prompt_tokens {type: integer, minimum: 1, maximum: 16777216,
          description: &prompt_tokens_is "The prompt that prefill_tps and time_to_first_token_s are for. Default: 512."}
        prefill_depth: &prefill_depth {type: integer, minimum: 0, maximum: 16777216,
          description: &prefill_depth_is "Tokens already cached when that prompt arrives. Default: 0."}
        output_tokens: &output_tokens {type: integer, minimum: 1, maximum: 16777216,
          description: &output_tokens_is "Asks for steady serving: the depth is the prompt plus half the output, and arriving prompts take their share of the time."}
        tp: &tp {type: integer, minimum: 1, maximum: 1024,
          description: &tp_is "Tensor parallelism: the GPUs of one pipeline stage. Without gpu_count, the replica takes as few of the card's usual hosts as hold it."}
        pp: &pp {type: integer, minimum: 1, maximum: 1024,
          description: &pp_is "Pipeline parallelism: the stages, each of tp GPUs."}
        ep: &ep {type: integer, minimum: 1, maximum: 1024,
          description: &ep_is "Expert parallelism: the groups of a stage's GPUs that each hold some of the routed experts. It divides tp."}
        dp: &dp {type: integer, minimum: 1, maximum: 1024,
          description: &dp_is "Data parallelism: the groups of a stage's GPUs that each run attention for some of the batch. It divides tp."}
        speculation: &speculation {type: string, maxLength: 200,
          description: &speculation_is "Speculative decoding: mtp, eagle, draft (a small model), ngram, or none, the default."}
        draft_model: &draft_model {type: string, maxLength: 200,
          description: &draft_model_is "For speculation=draft, the small model. Default: one of typical size."}
        draft_tokens: &draft_tokens {type: integer, minimum: 1, maximum: 64,
          description: &draft_tokens_is "The tokens drafted for each verification. Default: typical of the method."}
        accept_length: &accept_length {type: number, minimum: 0, exclusiveMinimum: true, maximum: 65,
          description: &accept_length_is "The mean tokens emitted for each verification, from 1 to draft_tokens + 1. Default: typical of the method."}
        memory_utilisation: &memory_utilisation {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1,
          description: &memory_utilisation_is "The share of each card that the engine may take, for weights, cache and buffers. Default: 0.95 for the Python servers, and all of it for the others."}
        concurrency: &concurrency {type: integer, minimum: 1, maximum: 65536,
          description: &concurrency_is "Asks for a server under load: the requests that clients keep open, each of prompt_tokens and output_tokens. Those beyond the cache wait."}
        request_rate: &request_rate {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1000000,
          description: &request_rate_is "Asks for a server under load: Poisson arrivals a second, in place of concurrency."}
        requests: &requests {type: integer, minimum: 1, maximum: 200000,
          description: &requests_is "Under load, a run of so many requests from an idle start. Default: the steady state."}
        shared_prefix_tokens: &shared_prefix_tokens {type: integer, minimum: 0, maximum: 16777216,
          description: &shared_prefix_tokens_is "Under load, the tokens at the start of prompt_tokens that all requests share, which are computed and stored once."}
        max_batched_tokens: &max_batched_tokens {type: integer, minimum: 1, maximum: 16777216,
          description: &max_batched_tokens_is "Under load, the most tokens of a step, for each group of attention. Default: the engine's."}
        max_sequences: &max_sequences {type: integer, minimum: 1, maximum: 65536,
          description: &max_sequences_is "Under load, the most sequences that a worker runs at once, such as llama.cpp's slots. Default: the engine's."}
        prefill_workers: &prefill_workers {type: integer, minimum: 1, maximum: 1024,
          description: &prefill_workers_is "Under load, the workers that only compute prompts. tp, ep and dp then describe a decode worker."}
        prefill_tp: &prefill_tp {type: integer, minimum: 1, maximum: 1024,
          description: &prefill_tp_is "The GPUs of a prefill worker. Default: laid out as a decode worker is."}
        prefill_ep: &prefill_ep {type: integer, minimum: 1, maximum: 1024,
          description: &prefill_ep_is "A prefill worker's groups of experts."}
        prefill_dp: &prefill_dp {type: integer, minimum: 1, maximum: 1024,
          description: &prefill_dp_is "A prefill worker's groups of attention."}
        prefill_gpu: &prefill_gpu {type: string, maxLength: 200,
          description: &prefill_gpu_is "A prefill worker's kind of GPU. Default: gpu."}
        decode_workers: &decode_workers {type: integer, minimum: 1, maximum: 1024,
          description: &decode_workers_is "Under load, the workers that decode. Without prefill workers they are whole replicas, which share the load. Default: 1."}
        # end
    SweepRequest:
      description: The fields of an estimate, each with one value or a list. The lists multiply to at most 20,000 rows.
      type: object
      example: {model: llama-3.1-8b, quant: Q4_K_M, gpu: [RTX 3090, RTX 4090], batch: [1, 8]}
      additionalProperties: false
      properties:
        # fields: sweep request
        model: {anyOf: [*model, {type: array, items: *model}], x-go-type: '[]string'}
        parameters_b: {anyOf: [*parameters_b, {type: array, items: *parameters_b}], x-go-type: '[]float64'}
        active_parameters_b: {anyOf: [*active_parameters_b, {type: array, items: *active_parameters_b}], x-go-type: '[]float64'}
        quant: {anyOf: [*quant, {type: array, items: *quant}], x-go-type: '[]string'}
        size_gib: {anyOf: [*size_gib, {type: array, items: *size_gib}], x-go-type: '[]float64'}
        quant_overrides: {anyOf: [*quant_overrides, {type: array, items: *quant_overrides}], x-go-type: '[]string'}
        machine: {anyOf: [*machine, {type: array, items: *machine}], x-go-type: '[]string'}
        profile_id: {anyOf: [*profile_id, {type: array, items: *profile_id}], x-go-type: '[]string'}
        cpu: {anyOf: [*cpu, {type: array, items: *cpu}], x-go-type: '[]string'}
        sockets: {anyOf: [*sockets, {type: array, items: *sockets}], x-go-type: '[]int'}
        memory_type: {anyOf: [*memory_type, {type: array, items: *memory_type}], x-go-type: '[]string'}
        memory_channels: {anyOf: [*memory_channels, {type: array, items: *memory_channels}], x-go-type: '[]int'}
        memory_gib: {anyOf: [*memory_gib, {type: array, items: *memory_gib}], x-go-type: '[]float64'}
        gpu: {anyOf: [*gpu, {type: array, items: *gpu}], x-go-type: '[]string'}
        gpu_count: {anyOf: [*gpu_count, {type: array, items: *gpu_count}], x-go-type: '[]int'}
        interconnect: {anyOf: [*interconnect, {type: array, items: *interconnect}], x-go-type: '[]string'}
        mig_profile: {anyOf: [*mig_profile, {type: array, items: *mig_profile}], x-go-type: '[]string'}
        mps_clients: {anyOf: [*mps_clients, {type: array, items: *mps_clients}], x-go-type: '[]int'}
        nodes: {anyOf: [*nodes, {type: array, items: *nodes}], x-go-type: '[]int'}
        network: {anyOf: [*network, {type: array, items: *network}], x-go-type: '[]string'}
        cpu_bandwidth_gbps: {anyOf: [*cpu_bandwidth_gbps, {type: array, items: *cpu_bandwidth_gbps}], x-go-type: '[]float64'}
        gpu_bandwidth_gbps: {anyOf: [*gpu_bandwidth_gbps, {type: array, items: *gpu_bandwidth_gbps}], x-go-type: '[]float64'}
        gpu_memory_gib: {anyOf: [*gpu_memory_gib, {type: array, items: *gpu_memory_gib}], x-go-type: '[]float64'}
        placement: {anyOf: [*placement, {type: array, items: *placement}], x-go-type: '[]string'}
        gpu_layers: {anyOf: [*gpu_layers, {type: array, items: *gpu_layers}], x-go-type: '[]int'}
        cpu_moe_layers: {anyOf: [*cpu_moe_layers, {type: array, items: *cpu_moe_layers}], x-go-type: '[]int'}
        devices: {anyOf: [*devices, {type: array, items: *devices}], x-go-type: '[]string'}
        threads: {anyOf: [*threads, {type: array, items: *threads}], x-go-type: '[]int'}
        numa: {anyOf: [*numa, {type: array, items: *numa}], x-go-type: '[]string'}
        engine: {anyOf: [*engine, {type: array, items: *engine}], x-go-type: '[]string'}
        backend: {anyOf: [*backend, {type: array, items: *backend}], x-go-type: '[]string'}
        depth: {anyOf: [*depth, {type: array, items: *depth}], x-go-type: '[]int'}
        context: {anyOf: [*context, {type: array, items: *context}], x-go-type: '[]int'}
        batch: {anyOf: [*batch, {type: array, items: *batch}], x-go-type: '[]int'}
        kv_type: {anyOf: [*kv_type, {type: array, items: *kv_type}], x-go-type: '[]string'}
        prompt_tokens: {anyOf: [*prompt_tokens, {type: array, items: *prompt_tokens}], x-go-type: '[]int'}
        prefill_depth: {anyOf: [*prefill_depth, {type: array, items: *prefill_depth}], x-go-type: '[]int'}
        output_tokens: {anyOf: [*output_tokens, {type: array, items: *output_tokens}], x-go-type: '[]int'}
        tp: {anyOf: [*tp, {type: array, items: *tp}], x-go-type: '[]int'}
        pp: {anyOf: [*pp, {type: array, items: *pp}], x-go-type: '[]int'}
        ep: {anyOf: [*ep, {type: array, items: *ep}], x-go-type: '[]int'}
        dp: {anyOf: [*dp, {type: array, items: *dp}], x-go-type: '[]int'}
        speculation: {anyOf: [*speculation, {type: array, items: *speculation}], x-go-type: '[]string'}
        draft_model: {anyOf: [*draft_model, {type: array, items: *draft_model}], x-go-type: '[]string'}
        draft_tokens: {anyOf: [*draft_tokens, {type: array, items: *draft_tokens}], x-go-type: '[]int'}
        accept_length: {anyOf: [*accept_length, {type: array, items: *accept_length}], x-go-type: '[]float64'}
        memory_utilisation: {anyOf: [*memory_utilisation, {type: array, items: *memory_utilisation}], x-go-type: '[]float64'}
        concurrency: {anyOf: [*concurrency, {type: array, items: *concurrency}], x-go-type: '[]int'}
        request_rate: {anyOf: [*request_rate, {type: array, items: *request_rate}], x-go-type: '[]float64'}
        requests: {anyOf: [*requests, {type: array, items: *requests}], x-go-type: '[]int'}
        shared_prefix_tokens: {anyOf: [*shared_prefix_tokens, {type: array, items: *shared_prefix_tokens}], x-go-type: '[]int'}
        max_batched_tokens: {anyOf: [*max_batched_tokens, {type: array, items: *max_batched_tokens}], x-go-type: '[]int'}
        max_sequences: {anyOf: [*max_sequences, {type: array, items: *max_sequences}], x-go-type: '[]int'}
        prefill_workers: {anyOf: [*prefill_workers, {type: array, items: *prefill_workers}], x-go-type: '[]int'}
        prefill_tp: {anyOf: [*prefill_tp, {type: array, items: *prefill_tp}], x-go-type: '[]int'}
        prefill_ep: {anyOf: [*prefill_ep, {type: array, items: *prefill_ep}], x-go-type: '[]int'}
        prefill_dp: {anyOf: [*prefill_dp, {type: array, items: *prefill_dp}], x-go-type: '[]int'}
        prefill_gpu: {anyOf: [*prefill_gpu, {type: array, items: *prefill_gpu}], x-go-type: '[]string'}
        decode_workers: {anyOf: [*decode_workers, {type: array, items: *decode_workers}], x-go-type: '[]int'}
        # end
    Estimate:
      description: One estimate. It repeats the inputs as they were resolved; those that do not apply are zero or empty.
      type: object
      # fields: answer
      required: [model, parameters_b, active_parameters_b, quant, size_gib, quant_overrides,
        machine, cpu, sockets, memory_type, memory_channels, memory_gib,
        gpu, gpu_count, interconnect, mig_profile, mps_clients, nodes,
        network, cpu_bandwidth_gbps, gpu_bandwidth_gbps, gpu_memory_gib, placement, gpu_layers,
        cpu_moe_layers, devices, threads, numa, engine, backend,
        depth, context, batch, kv_type, prompt_tokens, prefill_depth,
        output_tokens, tp, pp, ep, dp, speculation,
        draft_model, draft_tokens, accept_length, memory_utilisation, concurrency, request_rate,
        requests, shared_prefix_tokens, max_batched_tokens, max_sequences, prefill_workers, prefill_tp,
        prefill_ep, prefill_dp, prefill_gpu, decode_workers, fits, short_bytes,
        would_fit, max_batch, decode_tps, decode_tps_per_sequence, decode_tps_low, decode_tps_high,
        ceiling_tps, replicas, decode_tps_all_replicas, prefill_tps, time_to_first_token_s, step_ms,
        weights_ms, compute_ms, attention_ms, overhead_ms, communication_ms, prefill_ms,
        bottleneck, bottleneck_device, breakdown, parameters, active_parameters, weight_bytes,
        kv_cache_bytes, bytes_per_token, memory, basis, estimator_version, profile_id,
        measured_at, correction, evidence, engine_args, engine_env, warnings,
        draft_ms, draft_bytes, speculation_gain, break_even_accept_length, cache_pool_gib, engine_command,
        engine_version, engine_build, output_tps, output_tps_low, output_tps_high, requests_per_s,
        tpot_ms, tpot_ms_low, tpot_ms_high, tpot_p95_ms, ttft_median_ms, ttft_p95_ms,
        ttft_p99_ms, running_batch, waiting_requests, max_request_rate, saturated, prompt_step_share,
        peak_cache_share, upgrade, upgrade_query, upgrade_decode_tps, upgrade_gain, limited_by,
        gpu_short_bytes, would_fit_gpus]
      properties:
        model: {type: string}
        parameters_b: {type: number}
        active_parameters_b: {type: number}
        quant: {type: string}
        size_gib: {type: number}
        quant_overrides: {type: string}
        machine: {type: string}
        cpu: {type: string}
        sockets: {type: integer}
        memory_type: {type: string}
        memory_channels: {type: integer}
        memory_gib: {type: number, description: "0 when taken to be enough."}
        gpu: {type: string}
        gpu_count: {type: integer, description: "The GPUs of each node; devices lists those in use."}
        interconnect: {type: string}
        mig_profile: {type: string}
        mps_clients: {type: integer}
        nodes: {type: integer}
        network: {type: string, description: "Empty on one node, and nvlink within a GB200 or GB300 rack."}
        cpu_bandwidth_gbps: {type: number}
        gpu_bandwidth_gbps: {type: number}
        gpu_memory_gib: {type: number}
        placement: {type: string, description: "The placement that was chosen, never auto."}
        gpu_layers: {type: integer}
        cpu_moe_layers: {type: integer}
        devices: {type: string, description: "The GPUs in use on each node."}
        threads: {type: integer}
        numa: {type: string}
        engine: {type: string}
        backend: {type: string}
        depth: {type: integer}
        context: {type: integer}
        batch: {type: integer}
        kv_type: {type: string}
        prompt_tokens: {type: integer}
        prefill_depth: {type: integer}
        output_tokens: {type: integer}
        tp: {type: integer, description: "The GPUs of one pipeline stage. It and pp, ep and dp are 0 on a CPU alone."}
        pp: {type: integer}
        ep: {type: integer}
        dp: {type: integer}
        speculation: {type: string, description: "Empty for plain decoding."}
        draft_model: {type: string}
        draft_tokens: {type: integer}
        accept_length: {type: number}
        memory_utilisation: {type: number, description: "Lower than was asked when a server would not start with that. 0 when nothing limits the engine."}
        concurrency: {type: integer}
        request_rate: {type: number}
        requests: {type: integer}
        shared_prefix_tokens: {type: integer}
        max_batched_tokens: {type: integer}
        max_sequences: {type: integer}
        prefill_workers: {type: integer, description: "0 when the same workers do both."}
        prefill_tp: {type: integer}
        prefill_ep: {type: integer}
        prefill_dp: {type: integer}
        prefill_gpu: {type: string}
        decode_workers: {type: integer}
        fits: {type: boolean, description: "False is still a 200, with null speeds."}
        short_bytes: {type: integer, format: int64, description: "The memory that is missing, over all devices."}
        would_fit: {type: array, items: {$ref: '#/components/schemas/Remedy'}, description: "Changes to the request, each of which makes it fit."}
        max_batch: {type: integer, nullable: true, description: "The most concurrent sequences that fit at this context. Null when host memory was taken to be enough."}
        decode_tps: {type: number, nullable: true, description: "What the engine is expected to reach, summed over the batch."}
        decode_tps_per_sequence: {type: number, nullable: true, description: "What each sequence gets."}
        decode_tps_low: {type: number, nullable: true, description: "The low end of an 80% interval, from the errors on like published runs."}
        decode_tps_high: {type: number, nullable: true, description: "The high end of that interval."}
        ceiling_tps: {type: number, nullable: true, description: "What memory bandwidth allows any engine."}
        replicas: {type: integer, description: "How many copies of this estimate the hardware runs side by side, on MIG slices or whole cards."}
        decode_tps_all_replicas: {type: number, nullable: true, description: "decode_tps summed over the replicas."}
        prefill_tps: {type: number, nullable: true, description: "Prompt tokens a second, for prompt_tokens."}
        time_to_first_token_s: {type: number, nullable: true, description: "For prompt_tokens on an idle engine, with its fixed cost for a request and no queue."}
        step_ms: {type: number, nullable: true, description: "The time for one token of every sequence. The other _ms columns sum to it, and so does the breakdown."}
        weights_ms: {type: number, nullable: true, description: "Streaming the weights from memory."}
        compute_ms: {type: number, nullable: true, description: "Unpacking and arithmetic that the streaming does not hide."}
        attention_ms: {type: number, nullable: true, description: "Reading the cache and the recurrent state, and their arithmetic."}
        overhead_ms: {type: number, nullable: true, description: "Launches, barriers, sampling, and waiting for a pipeline's slowest stage."}
        communication_ms: {type: number, nullable: true, description: "Hand-overs and collectives between devices."}
        prefill_ms: {type: number, nullable: true, description: "The prompts of arriving requests, in steady serving."}
        bottleneck: {type: string, description: "The cause of the breakdown's largest term, or memory_capacity when the model does not fit."}
        bottleneck_device: {type: string, description: "The device of that term."}
        breakdown: {type: array, items: {$ref: '#/components/schemas/Term'}, description: "Milliseconds per step by device and cause."}
        parameters: {type: integer, format: int64}
        active_parameters: {type: integer, format: int64, description: "Those that one token reads."}
        weight_bytes: {type: integer, format: int64}
        kv_cache_bytes: {type: integer, format: int64, description: "Allocated for the whole batch, recurrent state included."}
        bytes_per_token: {type: integer, format: int64, description: "The weights and cache that a step without speculation reads, over the batch."}
        memory: {type: array, items: {$ref: '#/components/schemas/DeviceMemory'}}
        basis: {type: string, description: "What the hardware's rates rest on: measured, datasheet or mixed."}
        estimator_version: {type: string, description: "Changes when the estimator's constants do."}
        profile_id: {type: string, description: "The saved profile, which a request may pin."}
        measured_at: {type: string, format: date-time, nullable: true}
        correction: {type: number, description: "The factor that saved runs put on the decode rate, and 1 without any."}
        evidence: {type: array, items: {$ref: '#/components/schemas/Evidence'}, description: "The nearest published runs."}
        engine_args: {type: string, description: "The flags that give this placement in the engine, quoted for a POSIX shell. Empty when the engine would refuse them."}
        engine_env: {type: string, description: "Variables to set before that command."}
        warnings: {type: array, items: {$ref: '#/components/schemas/Finding'}}
        draft_ms: {type: number, nullable: true, description: "The drafter's passes, under speculation."}
        draft_bytes: {type: integer, format: int64, description: "The drafter's weights and cache, which the memory rows include."}
        speculation_gain: {type: number, nullable: true, description: "decode_tps over that of plain decoding in the same layout. Null without speculation."}
        break_even_accept_length: {type: number, nullable: true, description: "The accept_length at which speculation is as fast as plain decoding. Null without speculation."}
        cache_pool_gib: {type: number, nullable: true, description: "What is left for the cache on the fullest device that holds any. Null when its memory was taken to be enough."}
        engine_command: {type: string, description: "The whole command, for a POSIX shell. What only you know, such as the model's file, is a variable that it asks for. Empty when none would load."}
        engine_version: {type: string, description: "The release or commit of the engine that the flags and limits were checked against."}
        engine_build: {type: string, description: "The build of the engine that calibration ran with --llama-bench, if the estimate follows it."}
        output_tps: {type: number, nullable: true, description: "Under load, output tokens a second over wall time, for the whole deployment."}
        output_tps_low: {type: number, nullable: true, description: "The low end of its 80% interval."}
        output_tps_high: {type: number, nullable: true, description: "The high end of that interval."}
        requests_per_s: {type: number, nullable: true, description: "The requests that end each second."}
        tpot_ms: {type: number, nullable: true, description: "The mean time per output token after the first. Null for outputs of one token."}
        tpot_ms_low: {type: number, nullable: true, description: "The low end of its 80% interval."}
        tpot_ms_high: {type: number, nullable: true, description: "The high end of that interval."}
        tpot_p95_ms: {type: number, nullable: true, description: "Its 95th percentile over the requests."}
        ttft_median_ms: {type: number, nullable: true, description: "The time to the first token as a client sees it, queueing included. Null in a steady state beyond max_request_rate."}
        ttft_p95_ms: {type: number, nullable: true, description: "Its 95th percentile."}
        ttft_p99_ms: {type: number, nullable: true, description: "Its 99th percentile."}
        running_batch: {type: number, nullable: true, description: "The mean requests that run, over all workers."}
        waiting_requests: {type: number, nullable: true, description: "The mean requests in the workers' queues. Null where the waits are."}
        max_request_rate: {type: number, nullable: true, description: "The most such requests a second that the deployment sustains."}
        saturated: {type: boolean, nullable: true, description: "Whether the load is beyond that, so that more of it only waits."}
        prompt_step_share: {type: number, nullable: true, description: "The share of the decode workers' time that goes to steps with prompts in them."}
        peak_cache_share: {type: number, nullable: true, description: "The most of a worker's paged cache that is in use, from 0 to 1. Null for an engine with slots."}
        upgrade: {type: string, description: "The one change of hardware that would help most, in a sentence. Empty under load, in sweeps and plans, and when none gains a tenth."}
        upgrade_query: {type: string, description: "The fields to change for it, as a URL's query."}
        upgrade_decode_tps: {type: number, nullable: true, description: "decode_tps after it."}
        upgrade_gain: {type: number, nullable: true, description: "That over decode_tps. Null when the upgrade is what makes the model fit."}
        limited_by: {type: string, description: "What limits the rate, in a sentence with its figure. Empty under load, and when the model does not fit."}
        gpu_short_bytes: {type: integer, format: int64, description: "With the warning exceeds_gpu_memory, the memory that the GPUs lack. Otherwise 0."}
        would_fit_gpus: {type: array, items: {$ref: '#/components/schemas/Remedy'}, description: "With that warning, changes to the request, each of which makes the GPUs hold the model. Empty under load, in sweeps and plans."}
      # end
    SweepRow:
      description: An estimate, or the inputs that had none, with null speeds and the reason.
      type: object
      allOf: [{$ref: '#/components/schemas/Estimate'}]
      properties:
        error: {type: string, description: Why this row has no estimate. Absent when it has one.}
    Replay:
      description: >-
        The estimate for a whole trace. `requests`, `request_rate`, `prompt_tokens` and `output_tokens` are the count,
        mean rate and mean lengths of what was served.
      type: object
      allOf: [{$ref: '#/components/schemas/Estimate'}]
      required: [scale, time_unit, rejected_requests, cached_share, arrivals_s, drain_s, minutes]
      properties:
        scale: {type: number}
        time_unit: {type: string, description: The unit in which the times were read. Empty for dates.}
        rejected_requests: {type: integer, description: 'Those beyond the context, which count in no other figure.'}
        cached_share: {type: number, description: "The share of the prompts' tokens that needed no computing."}
        arrivals_s: {type: number, description: 'From the first arrival to the last, after scaling.'}
        drain_s: {type: number, nullable: true, description: From the last arrival until every request has ended.}
        minutes: {type: array, items: {$ref: '#/components/schemas/ReplayMinute'}, description: Up to the last arrival.}
    ReplayMinute:
      description: >-
        One minute of a replay, after scaling. The fields mean what they do in an estimate. The latencies are those of
        the requests that arrived in it, and the rest is what happened during its 60 s, also in the last one.
      type: object
      required: [minute, requests, request_rate, requests_per_s, output_tps, tpot_ms, tpot_p95_ms, ttft_median_ms, ttft_p95_ms,
        ttft_p99_ms, running_batch, waiting_requests, saturated, prompt_step_share, peak_cache_share]
      properties:
        minute: {type: integer, description: 'From 0, which starts at the first arrival.'}
        requests: {type: integer, description: Those that arrived.}
        request_rate: {type: number, description: Arrivals a second.}
        requests_per_s: {type: number, nullable: true}
        output_tps: {type: number, nullable: true}
        tpot_ms: {type: number, nullable: true}
        tpot_p95_ms: {type: number, nullable: true}
        ttft_median_ms: {type: number, nullable: true}
        ttft_p95_ms: {type: number, nullable: true}
        ttft_p99_ms: {type: number, nullable: true}
        running_batch: {type: number, nullable: true}
        waiting_requests: {type: number, nullable: true}
        saturated: {type: boolean, description: Whether request_rate is above the whole trace's max_request_rate.}
        prompt_step_share: {type: number, nullable: true}
        peak_cache_share: {type: number, nullable: true}
    Finding:
      description: A warning or a finding.
      type: object
      required: [code, message]
      properties:
        code: {type: string, description: A stable name to act on., example: crosses_peer_groups}
        message: {type: string, description: 'What it means, and what to do.'}
    Term:
      description: The time that one device spends on one cause in a step.
      type: object
      required: [device, cause, ms]
      properties:
        device: {type: string}
        cause: {type: string, description: 'weights, compute, attention, overhead, communication, prefill or draft.'}
        ms: {type: number}
    DeviceMemory:
      description: The use of one pool of memory.
      type: object
      required: [device, name, weight_bytes, kv_cache_bytes, buffer_bytes, used_bytes, capacity_bytes, free_bytes]
      properties:
        device: {type: string}
        name: {type: string}
        weight_bytes: {type: integer, format: int64}
        kv_cache_bytes: {type: integer, format: int64}
        buffer_bytes: {type: integer, format: int64}
        used_bytes: {type: integer, format: int64}
        capacity_bytes: {type: integer, format: int64, nullable: true}
        free_bytes: {type: integer, format: int64, nullable: true, description: 'Negative when short, and null when memory was taken to be enough.'}
    Remedy:
      description: A change of one field that makes a request fit.
      type: object
      required: [field, value, message, decode_tps]
      properties:
        field: {type: string}
        value: {type: string}
        message: {type: string, description: 'What it means, and what to do.'}
        decode_tps: {type: number, nullable: true, description: 'The rate after the change. Null under load, in sweeps and plans.'}
    Evidence:
      description: A published run.
      type: object
      required: [model, quant, engine, cpu, gpu, gpu_count, placement, depth, batch, decode_tps, date, source]
      properties:
        model: {type: string}
        quant: {type: string}
        engine: {type: string}
        cpu: {type: string}
        gpu: {type: string}
        gpu_count: {type: integer}
        placement: {type: string}
        depth: {type: integer}
        batch: {type: integer}
        decode_tps: {type: number, description: 'What was measured, summed over the batch.'}
        date: {type: string, description: Year and month.}
        source: {type: string, description: A link to the run.}
    Engine:
      description: An inference engine and what it runs.
      type: object
      required: [name, backends, placements, quants, speculation, version, source]
      properties:
        name: {type: string}
        backends: {type: array, items: {type: string}}
        placements: {type: array, items: {type: string}}
        quants: {type: array, items: {type: string}, description: Families of formats.}
        speculation: {type: array, items: {type: string}, description: The ways in which it drafts tokens.}
        version: {type: string, description: The release or commit that its flags and limits were checked against.}
        source: {type: string, description: Its repository.}
    BandwidthRequest:
      description: Every field has a default. Threads, placement and isa apply to the CPU alone.
      type: object
      example: {kernel: read, size_mib: 1024}
      additionalProperties: false
      properties:
        kernel: {type: string, maxLength: 200, description: 'read (the default), write, copy or triad.'}
        device: {type: string, maxLength: 200, description: 'cpu (the default), cuda:N or hip:N.'}
        size_mib: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1048576, description: 'The working set. Default: 4 times the last-level cache, or on a GPU 8 times and at least 1 GiB, where memory allows.'}
        duration_s: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 3600, description: 'Time spent on each rate, at most 60.'}
        threads: {type: integer, minimum: 1, maximum: 4096, description: 'Default: one on each usable core, within the CPU quota.'}
        cpus: {type: array, items: {type: integer, minimum: 0, maximum: 65535}, maxItems: 4096, description: Run on exactly these CPU ids.}
        numa_node: {type: integer, minimum: 0, maximum: 4095, description: Run on this node's CPUs.}
        l3_domain: {type: integer, minimum: 0, maximum: 4095, description: 'Run on the CPUs that share this L3 cache, a CCD on EPYC.'}
        smt: {type: boolean, description: Use every hardware thread of each core.}
        memory: {type: string, maxLength: 200, description: 'Where the pages go: local (the default), remote or interleave.'}
        memory_node: {type: integer, minimum: 0, maximum: 4095, description: Put all pages on this node.}
        isa: {type: string, maxLength: 200, description: 'Force avx512vnni, avx512, avx2 or portable. Default: the best that the CPU has, or avx2 where that is faster.'}
    GEMVRequest:
      description: Every field has a default. Threads, placement and isa apply to the CPU alone.
      type: object
      example: {format: Q4_K, rows: 4096, cols: 4096, batch: 1}
      additionalProperties: false
      properties:
        format: {type: string, maxLength: 200, description: 'F32, F16, BF16, Q8_0, Q4_0, Q4_K (the default), Q5_K, Q6_K, IQ4_XS or MXFP4.'}
        rows: {type: integer, minimum: 1, maximum: 16777216, description: 'Rows of each matrix, at most 1,048,576. Default: 4096.'}
        cols: {type: integer, minimum: 1, maximum: 16777216, description: "Columns of each matrix, a multiple of the format's block and at most 131,072. Default: 4096."}
        batch: {type: integer, minimum: 1, maximum: 64, description: 'Vectors multiplied at once, at most 64. Default: 1.'}
        device: {type: string, maxLength: 200, description: 'cpu (the default), cuda:N or hip:N.'}
        size_mib: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1048576, description: 'The working set. Default: 4 times the last-level cache, or on a GPU 8 times and at least 1 GiB, where memory allows.'}
        duration_s: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 3600, description: 'Time spent on each rate, at most 60.'}
        threads: {type: integer, minimum: 1, maximum: 4096, description: 'Default: one on each usable core, within the CPU quota.'}
        cpus: {type: array, items: {type: integer, minimum: 0, maximum: 65535}, maxItems: 4096, description: Run on exactly these CPU ids.}
        numa_node: {type: integer, minimum: 0, maximum: 4095, description: Run on this node's CPUs.}
        l3_domain: {type: integer, minimum: 0, maximum: 4095, description: 'Run on the CPUs that share this L3 cache, a CCD on EPYC.'}
        smt: {type: boolean, description: Use every hardware thread of each core.}
        memory: {type: string, maxLength: 200, description: 'Where the pages go: local (the default), remote or interleave.'}
        memory_node: {type: integer, minimum: 0, maximum: 4095, description: Put all pages on this node.}
        isa: {type: string, maxLength: 200, description: 'Force avx512vnni, avx512, avx2 or portable. Default: the best that the CPU has, or avx2 where that is faster.'}
    BandwidthSweepRequest:
      description: A value given for the varied field, threads or size_mib, is the largest.
      type: object
      example: {by: threads}
      additionalProperties: false
      properties:
        by: {type: string, maxLength: 200, description: 'What to vary: threads (the default), size, l3_domain, or numa_node for the node-to-node matrix.'}
        kernel: {type: string, maxLength: 200, description: 'read (the default), write, copy or triad.'}
        device: {type: string, maxLength: 200, description: 'cpu (the default), cuda:N or hip:N.'}
        size_mib: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1048576, description: 'The working set. Default: 4 times the last-level cache, or on a GPU 8 times and at least 1 GiB, where memory allows.'}
        duration_s: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 3600, description: 'Time spent on each rate, at most 60.'}
        threads: {type: integer, minimum: 1, maximum: 4096, description: 'Default: one on each usable core, within the CPU quota.'}
        cpus: {type: array, items: {type: integer, minimum: 0, maximum: 65535}, maxItems: 4096, description: Run on exactly these CPU ids.}
        numa_node: {type: integer, minimum: 0, maximum: 4095, description: Run on this node's CPUs.}
        l3_domain: {type: integer, minimum: 0, maximum: 4095, description: 'Run on the CPUs that share this L3 cache, a CCD on EPYC.'}
        smt: {type: boolean, description: Use every hardware thread of each core.}
        memory: {type: string, maxLength: 200, description: 'Where the pages go: local (the default), remote or interleave.'}
        memory_node: {type: integer, minimum: 0, maximum: 4095, description: Put all pages on this node.}
        isa: {type: string, maxLength: 200, description: 'Force avx512vnni, avx512, avx2 or portable. Default: the best that the CPU has, or avx2 where that is faster.'}
    GEMVSweepRequest:
      description: In a sweep by batch, a batch that is given is the largest.
      type: object
      example: {by: batch, format: Q4_0}
      additionalProperties: false
      properties:
        by: {type: string, maxLength: 200, description: 'What to vary: batch (the default) or format.'}
        format: {type: string, maxLength: 200, description: 'F32, F16, BF16, Q8_0, Q4_0, Q4_K (the default), Q5_K, Q6_K, IQ4_XS or MXFP4.'}
        rows: {type: integer, minimum: 1, maximum: 16777216, description: 'Rows of each matrix, at most 1,048,576. Default: 4096.'}
        cols: {type: integer, minimum: 1, maximum: 16777216, description: "Columns of each matrix, a multiple of the format's block and at most 131,072. Default: 4096."}
        batch: {type: integer, minimum: 1, maximum: 64, description: 'Vectors multiplied at once, at most 64. Default: 1.'}
        device: {type: string, maxLength: 200, description: 'cpu (the default), cuda:N or hip:N.'}
        size_mib: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1048576, description: 'The working set. Default: 4 times the last-level cache, or on a GPU 8 times and at least 1 GiB, where memory allows.'}
        duration_s: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 3600, description: 'Time spent on each rate, at most 60.'}
        threads: {type: integer, minimum: 1, maximum: 4096, description: 'Default: one on each usable core, within the CPU quota.'}
        cpus: {type: array, items: {type: integer, minimum: 0, maximum: 65535}, maxItems: 4096, description: Run on exactly these CPU ids.}
        numa_node: {type: integer, minimum: 0, maximum: 4095, description: Run on this node's CPUs.}
        l3_domain: {type: integer, minimum: 0, maximum: 4095, description: 'Run on the CPUs that share this L3 cache, a CCD on EPYC.'}
        smt: {type: boolean, description: Use every hardware thread of each core.}
        memory: {type: string, maxLength: 200, description: 'Where the pages go: local (the default), remote or interleave.'}
        memory_node: {type: integer, minimum: 0, maximum: 4095, description: Put all pages on this node.}
        isa: {type: string, maxLength: 200, description: 'Force avx512vnni, avx512, avx2 or portable. Default: the best that the CPU has, or avx2 where that is faster.'}
    SoakRequest:
      description: Every field has a default.
      type: object
      example: {duration_s: 600}
      additionalProperties: false
      properties:
        interval_s: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 3600, description: 'Time between samples. Default: 1.'}
        kernel: {type: string, maxLength: 200, description: 'read (the default), write, copy or triad.'}
        device: {type: string, maxLength: 200, description: 'cpu (the default), cuda:N or hip:N.'}
        size_mib: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1048576, description: 'The working set. Default: 4 times the last-level cache, or on a GPU 8 times and at least 1 GiB, where memory allows.'}
        duration_s: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 3600, description: 'The length of the soak. Default: 120.'}
        threads: {type: integer, minimum: 1, maximum: 4096, description: 'Default: one on each usable core, within the CPU quota.'}
        cpus: {type: array, items: {type: integer, minimum: 0, maximum: 65535}, maxItems: 4096, description: Run on exactly these CPU ids.}
        numa_node: {type: integer, minimum: 0, maximum: 4095, description: Run on this node's CPUs.}
        l3_domain: {type: integer, minimum: 0, maximum: 4095, description: 'Run on the CPUs that share this L3 cache, a CCD on EPYC.'}
        smt: {type: boolean, description: Use every hardware thread of each core.}
        memory: {type: string, maxLength: 200, description: 'Where the pages go: local (the default), remote or interleave.'}
        memory_node: {type: integer, minimum: 0, maximum: 4095, description: Put all pages on this node.}
        isa: {type: string, maxLength: 200, description: 'Force avx512vnni, avx512, avx2 or portable. Default: the best that the CPU has, or avx2 where that is faster.'}
    LinksRequest:
      description: Every field has a default.
      type: object
      example: {size_mib: 64}
      additionalProperties: false
      properties:
        devices: {type: array, items: {type: string, maxLength: 200}, maxItems: 256, description: 'Such as cuda:0. Default: all.'}
        size_mib: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1048576, description: 'The size of each copy. Default: 64.'}
    SelftestRequest:
      description: Every field has a default.
      type: object
      example: {devices: [cpu]}
      additionalProperties: false
      properties:
        devices: {type: array, items: {type: string, maxLength: 200}, maxItems: 256, description: 'Such as cuda:0. Default: all.'}
        size_mib: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1048576, description: 'The working set. Default: 4 times the last-level cache, or on a GPU 8 times and at least 1 GiB, where memory allows.'}
        duration_s: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 3600, description: 'Time spent on each rate, at most 60.'}
        rows: {type: integer, minimum: 1, maximum: 16777216, description: 'Rows of each matrix, at most 1,048,576. Default: 4096, and 28672 on a GPU.'}
        cols: {type: integer, minimum: 1, maximum: 16777216, description: 'Columns of each matrix, at most 131,072. Default: 4096, and 8192 on a GPU.'}
    CalibrationRequest:
      description: Every field has a default.
      type: object
      example: {}
      additionalProperties: false
      properties:
        size_mib: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1048576, description: 'The working set. Default: 4 times the last-level cache, or on a GPU 8 times and at least 1 GiB, where memory allows.'}
        duration_s: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 3600, description: 'Time spent on each rate, at most 60.'}
    BandwidthResult:
      description: One measured memory bandwidth.
      type: object
      required: [kernel, id, measured_at, device, source, gbps, min_gbps, max_gbps, spread, samples, noisy, isa, size_mib,
        threads, cpus, pages, huge_page_share, warnings]
      properties:
        kernel: {type: string}
        id: {type: string}
        measured_at: {type: string, format: date-time}
        device: {type: string}
        source: {type: string, description: 'What started it: request, sweep, calibration or scheduled.'}
        gbps: {type: number, description: The median of the samples.}
        min_gbps: {type: number}
        max_gbps: {type: number}
        spread: {type: number, description: The samples' interquartile range over their median.}
        samples: {type: integer}
        noisy: {type: boolean, description: Other work disturbed the measurement. Gauges and alerts leave it out.}
        isa: {type: string, description: The instruction set or GPU architecture that ran.}
        size_mib: {type: number, description: The working set.}
        variant: {type: string, description: 'The instruction set and walk of the CPU kernel that ran, such as avx2-woven-l2-1024.'}
        threads: {type: integer}
        cpus: {type: array, items: {type: integer}}
        numa_node: {type: integer}
        l3_domain: {type: integer}
        memory: {type: string}
        memory_node: {type: integer}
        pages: {type: array, items: {$ref: '#/components/schemas/NodeShare'}, description: The NUMA nodes on which the pages really lay.}
        huge_page_share: {type: number, description: 'The part of the working set that lay in huge pages, 0 to 1.'}
        warnings: {type: array, items: {$ref: '#/components/schemas/Finding'}}
    GEMVResult:
      description: One measured GEMV rate.
      type: object
      required: [format, rows, cols, batch, gflops, id, measured_at, device, source, gbps, min_gbps, max_gbps, spread,
        samples, noisy, isa, size_mib, threads, cpus, pages, huge_page_share, warnings]
      properties:
        format: {type: string}
        rows: {type: integer}
        cols: {type: integer}
        batch: {type: integer}
        gflops: {type: number}
        id: {type: string}
        measured_at: {type: string, format: date-time}
        device: {type: string}
        source: {type: string, description: 'What started it: request, sweep, calibration or scheduled.'}
        gbps: {type: number, description: 'The median of the samples, counting the weights at their GGUF size.'}
        min_gbps: {type: number}
        max_gbps: {type: number}
        spread: {type: number, description: The samples' interquartile range over their median.}
        samples: {type: integer}
        noisy: {type: boolean, description: Other work disturbed the measurement. Gauges and alerts leave it out.}
        isa: {type: string, description: The instruction set or GPU architecture that ran.}
        size_mib: {type: number, description: The working set.}
        variant: {type: string, description: 'The instruction set and walk of the CPU kernel that ran, such as avx2-woven-l2-1024, or the launch shape on a GPU.'}
        threads: {type: integer}
        cpus: {type: array, items: {type: integer}}
        numa_node: {type: integer}
        l3_domain: {type: integer}
        memory: {type: string}
        memory_node: {type: integer}
        pages: {type: array, items: {$ref: '#/components/schemas/NodeShare'}, description: The NUMA nodes on which the pages really lay.}
        huge_page_share: {type: number, description: 'The part of the working set that lay in huge pages, 0 to 1.'}
        warnings: {type: array, items: {$ref: '#/components/schemas/Finding'}}
    NodeShare:
      description: The part of a working set that lay on one NUMA node.
      type: object
      required: [node, share]
      properties:
        node: {type: integer}
        share: {type: number}
    BandwidthSweep:
      description: A bandwidth for each point of a sweep.
      type: object
      required: [id, measured_at, by, rows, findings]
      properties:
        id: {type: string}
        measured_at: {type: string, format: date-time}
        by: {type: string}
        recommended_threads: {type: integer, description: 'The knee of a sweep by threads: the fewest that reach 95% of the best rate.'}
        rows: {type: array, items: {$ref: '#/components/schemas/BandwidthResult'}}
        findings: {type: array, items: {$ref: '#/components/schemas/Finding'}}
    DecodeRequest:
      description: Only the model is required.
      type: object
      example: {model: llama-3.1-8b, quant: Q4_K_M, depth: 4096}
      additionalProperties: false
      properties:
        model: {type: string, maxLength: 200, description: 'A Hugging Face id, a short name or a saved model, in any letter case. Required.'}
        quant: {type: string, maxLength: 200, description: 'A mix such as Q4_K_M, or a bare tensor type. Default: as the model was published.'}
        quant_overrides: *quant_overrides
        kv_type: {type: string, maxLength: 200, description: "The cache's type: f16 (the default) or q8_0. Another runs as the nearer of those."}
        depth: {type: integer, minimum: 0, maximum: 16777216, description: "Tokens in each sequence's cache. Default: 0."}
        batch: {type: integer, minimum: 1, maximum: 512, description: 'Sequences that decode at once. Default: 1.'}
        prompt_tokens: {type: integer, minimum: 1, maximum: 16777216, description: 'Also measure a prompt of so many tokens, which starts at depth.'}
        device: {type: string, maxLength: 200, description: 'cpu (the default), cuda:N or hip:N.'}
        size_mib: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1048576, description: "The most memory to take, beside one layer's cache. Default: 3840 on the CPU, or less if little is free. On a GPU, most of what is free, or half beside a loaded model."}
        duration_s: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 60, description: 'Time spent on samples of the step, and again of the prompt. Default: 1.5, or 1 with a prompt.'}
        threads: {type: integer, minimum: 1, maximum: 4096, description: 'Default: one on each usable core, within the CPU quota.'}
        cpus: {type: array, items: {type: integer, minimum: 0, maximum: 65535}, maxItems: 4096, description: Run on exactly these CPU ids.}
        numa_node: {type: integer, minimum: 0, maximum: 4095, description: Run on this node's CPUs.}
        l3_domain: {type: integer, minimum: 0, maximum: 4095, description: 'Run on the CPUs that share this L3 cache, a CCD on EPYC.'}
        smt: {type: boolean, description: Use every hardware thread of each core.}
        memory: {type: string, maxLength: 200, description: 'Where the pages go: local (the default), remote or interleave.'}
        memory_node: {type: integer, minimum: 0, maximum: 4095, description: Put all pages on this node.}
        isa: {type: string, maxLength: 200, description: 'Force avx512vnni, avx512, avx2 or portable. Default: the best that the CPU has.'}
    DecodeResult:
      description: One measured step of a model. Times are those of the whole model.
      type: object
      required: [model, quant, kv_type, depth, batch, decode_tps, decode_tps_per_sequence, step_ms, breakdown, layers, layers_run, id,
        measured_at, device, source, gbps, min_gbps, max_gbps, spread, samples, noisy, isa, size_mib, threads, cpus, pages, huge_page_share, warnings]
      properties:
        model: {type: string}
        quant: {type: string}
        quant_overrides: {type: string}
        kv_type: {type: string}
        depth: {type: integer}
        batch: {type: integer}
        decode_tps: {type: number, description: Summed over the batch.}
        decode_tps_per_sequence: {type: number}
        step_ms: {type: number, description: The time for one token of every sequence. The breakdown sums to it.}
        breakdown: {type: array, items: {$ref: '#/components/schemas/KindTime'}}
        layers: {type: integer, description: The model's layers.}
        layers_run: {type: integer, description: 'The layers that ran, each with weights and a cache of its own.'}
        prompt_tokens: {type: integer}
        prefill_tps: {type: number}
        prefill_ms: {type: number, description: The time for the whole prompt.}
        prefill_breakdown: {type: array, items: {$ref: '#/components/schemas/KindTime'}}
        prefill_layers_run: {type: integer}
        id: {type: string}
        measured_at: {type: string, format: date-time}
        device: {type: string}
        source: {type: string, description: 'What started it, which is always request.'}
        gbps: {type: number, description: 'The median of the samples, counting the weights and cache that a step of the whole model reads.'}
        min_gbps: {type: number}
        max_gbps: {type: number}
        spread: {type: number, description: The samples' interquartile range over their median.}
        samples: {type: integer}
        noisy: {type: boolean, description: Other work disturbed the measurement. Gauges and alerts leave it out.}
        isa: {type: string, description: The instruction set or GPU architecture that ran.}
        variant: {type: string, description: The instruction set and walk of the kernel that read most of the weights.}
        size_mib: {type: number, description: The weights and caches of the layers that ran.}
        threads: {type: integer}
        cpus: {type: array, items: {type: integer}}
        numa_node: {type: integer}
        l3_domain: {type: integer}
        memory: {type: string}
        memory_node: {type: integer}
        pages: {type: array, items: {$ref: '#/components/schemas/NodeShare'}, description: The NUMA nodes on which the pages really lay.}
        huge_page_share: {type: number, description: 'The part of the working set that lay in huge pages, 0 to 1.'}
        warnings: {type: array, items: {$ref: '#/components/schemas/Finding'}}
    KindTime:
      description: The time that one kind of operation takes.
      type: object
      required: [kind, ms, share]
      properties:
        kind: {type: string, description: 'matmul, experts, attention, scan, pointwise, routing or output_head.'}
        ms: {type: number}
        share: {type: number, description: 'Its part of the whole time, 0 to 1.'}
        gbps: {type: number, description: 'The rate at which it reads weights or cache, if it reads any.'}
    GEMVSweep:
      description: A GEMV rate for each point of a sweep.
      type: object
      required: [id, measured_at, by, read_gbps, rows, findings]
      properties:
        id: {type: string}
        measured_at: {type: string, format: date-time}
        by: {type: string}
        read_gbps: {type: number, description: 'Plain reading with the same setup, which bounds every row.'}
        compute_bound_batch: {type: integer, description: The least batch from which arithmetic is the limit. Absent when the largest is still memory-bound.}
        rows: {type: array, items: {$ref: '#/components/schemas/GEMVResult'}}
        findings: {type: array, items: {$ref: '#/components/schemas/Finding'}}
    Soak:
      description: Bandwidth over time. Its rates summarise the series.
      type: object
      required: [kernel, id, measured_at, device, source, gbps, min_gbps, max_gbps, spread, samples, noisy, isa, size_mib,
        threads, cpus, pages, huge_page_share, warnings, duration_s, interval_s, series, temperatures, findings]
      properties:
        kernel: {type: string}
        id: {type: string}
        measured_at: {type: string, format: date-time}
        device: {type: string}
        source: {type: string, description: 'What started it: request, sweep, calibration or scheduled.'}
        gbps: {type: number, description: The median of the samples.}
        min_gbps: {type: number}
        max_gbps: {type: number}
        spread: {type: number, description: The samples' interquartile range over their median.}
        samples: {type: integer}
        noisy: {type: boolean, description: Other work disturbed the measurement. Gauges and alerts leave it out.}
        isa: {type: string, description: The instruction set or GPU architecture that ran.}
        size_mib: {type: number, description: The working set.}
        variant: {type: string, description: 'The instruction set and walk of the CPU kernel that ran, such as avx2-woven-l2-1024.'}
        threads: {type: integer}
        cpus: {type: array, items: {type: integer}}
        numa_node: {type: integer}
        l3_domain: {type: integer}
        memory: {type: string}
        memory_node: {type: integer}
        pages: {type: array, items: {$ref: '#/components/schemas/NodeShare'}, description: The NUMA nodes on which the pages really lay.}
        huge_page_share: {type: number, description: 'The part of the working set that lay in huge pages, 0 to 1.'}
        warnings: {type: array, items: {$ref: '#/components/schemas/Finding'}}
        duration_s: {type: number}
        interval_s: {type: number}
        series: {type: array, items: {$ref: '#/components/schemas/SoakSample'}}
        temperatures: {type: array, items: {$ref: '#/components/schemas/SensorRange'}}
        findings: {type: array, items: {$ref: '#/components/schemas/Finding'}}
    SoakSample:
      description: One interval of a soak.
      type: object
      required: [elapsed_s, gbps]
      properties:
        elapsed_s: {type: number}
        gbps: {type: number, description: The median of the samples.}
        cpu_celsius: {type: number, description: 'The hottest such sensor, where there is one.'}
        dimm_celsius: {type: number, description: 'The hottest such sensor, where there is one.'}
        gpu_celsius: {type: number, description: 'The hottest such sensor, where there is one.'}
    SensorRange:
      description: How one sensor warmed during a soak.
      type: object
      required: [kind, label, start_celsius, peak_celsius]
      properties:
        kind: {type: string}
        label: {type: string}
        start_celsius: {type: number}
        peak_celsius: {type: number}
    Links:
      description: The rates between the host and GPUs, and among GPUs.
      type: object
      required: [id, measured_at, hosts, pairs, findings]
      properties:
        id: {type: string}
        measured_at: {type: string, format: date-time}
        hosts: {type: array, items: {$ref: '#/components/schemas/HostLink'}}
        pairs: {type: array, items: {$ref: '#/components/schemas/PeerLink'}}
        findings: {type: array, items: {$ref: '#/components/schemas/Finding'}}
    HostLink:
      description: The path between the host and a GPU.
      type: object
      required: [device, host_to_device_gbps, device_to_host_gbps, launch_us, round_trip_us, stand_in, status, error]
      properties:
        device: {type: string}
        host_to_device_gbps: {type: number}
        device_to_host_gbps: {type: number}
        launch_us: {type: number, description: An empty kernel in a queue of many.}
        round_trip_us: {type: number}
        stand_in: {type: boolean, description: "A test library stood in for the driver, so the rates are no GPU's."}
        status: {type: string, description: 'ok, refused (no peer access), skipped, failed, hung or corrupt.'}
        error: {type: string}
    PeerLink:
      description: A verified copy from one GPU to another. A refused pair has the rates of a copy through the host.
      type: object
      required: [from, to, refusal, gbps, latency_us, stand_in, status, error]
      properties:
        from: {type: string}
        to: {type: string}
        refusal: {type: string}
        gbps: {type: number, description: The median of the samples.}
        latency_us: {type: number}
        stand_in: {type: boolean, description: "A test library stood in for the driver, so the rates are no GPU's."}
        status: {type: string, description: 'ok, refused (no peer access), skipped, failed, hung or corrupt.'}
        error: {type: string}
    Selftest:
      description: Every kernel on every device, checked and timed.
      type: object
      required: [id, measured_at, passed, rows, findings]
      properties:
        id: {type: string}
        measured_at: {type: string, format: date-time}
        passed: {type: boolean, description: Every kernel ran and matched the reference.}
        rows: {type: array, items: {$ref: '#/components/schemas/SelftestRow'}}
        findings: {type: array, items: {$ref: '#/components/schemas/Finding'}}
    SelftestRow:
      description: One kernel on one device. GEMV runs at batches 1 and 8 on the CPU, and at 1, 2, 4, 8, 16, 32 and 64 on a GPU.
      type: object
      required: [device, kernel, format, rows, cols, batch, status, error, gbps, share_of_read, gflops, spread, isa, stand_in,
        warnings]
      properties:
        device: {type: string}
        kernel: {type: string}
        format: {type: string}
        rows: {type: integer}
        cols: {type: integer}
        batch: {type: integer}
        status: {type: string, description: 'ok, refused (no peer access), skipped, failed, hung or corrupt.'}
        error: {type: string}
        gbps: {type: number, description: The median of the samples.}
        share_of_read: {type: number, description: gbps over the device's read rate.}
        gflops: {type: number}
        spread: {type: number, description: The samples' interquartile range over their median.}
        isa: {type: string, description: The instruction set or GPU architecture that ran.}
        stand_in: {type: boolean, description: "A test library stood in for the driver, so the rates are no GPU's."}
        warnings: {type: array, items: {$ref: '#/components/schemas/Finding'}}
        size_mib: {type: number, description: The working set.}
        variant: {type: string, description: 'The variant of the kernel that ran, where it has several.'}
    Calibration:
      description: What was measured for the machine local.
      type: object
      required: [id, measured_at, machine, duration_s, cpu, gpus, gpu_pairs, findings]
      properties:
        id: {type: string, description: The profile_id of the saved profile.}
        measured_at: {type: string, format: date-time}
        machine: {type: string}
        duration_s: {type: number}
        cpu: {$ref: '#/components/schemas/CPUMeasurement'}
        gpus: {type: array, items: {$ref: '#/components/schemas/GPUMeasurement'}}
        gpu_pairs: {type: array, items: {$ref: '#/components/schemas/GPUPairMeasurement'}}
        findings: {type: array, items: {$ref: '#/components/schemas/Finding'}}
    Profile:
      description: A saved machine as it is exported. POST /v1/machines takes it back.
      type: object
      required: [format_version, id, gpus, gpu_pairs, corrections, warnings]
      properties:
        format_version: {type: integer, description: Every later release opens this version.}
        id: {type: string}
        measured_at: {type: string, format: date-time}
        fingerprint: {type: string, description: Identifies the hardware that was measured.}
        topology: {$ref: '#/components/schemas/Topology'}
        cpu: {$ref: '#/components/schemas/CPUMeasurement'}
        gpus: {type: array, items: {$ref: '#/components/schemas/GPUMeasurement'}}
        gpu_pairs: {type: array, items: {$ref: '#/components/schemas/GPUPairMeasurement'}}
        corrections: {type: array, items: {$ref: '#/components/schemas/Correction'}, description: From benchmarks that were saved against the machine.}
        warnings: {type: array, items: {$ref: '#/components/schemas/Finding'}}
    CPUMeasurement:
      description: What calibration finds on the CPU. 0 means not measured.
      type: object
      required: [isa, threads, read_gbps, write_gbps, copy_gbps, triad_gbps, core_read_gbps, barrier_us, batch_gflops, noisy,
        read_by_threads, gemv]
      properties:
        isa: {type: string, description: The instruction set or GPU architecture that ran.}
        threads: {type: integer}
        read_gbps: {type: number}
        write_gbps: {type: number}
        copy_gbps: {type: number, description: 'A copy within the device, never taken for its memory bandwidth.'}
        triad_gbps: {type: number}
        core_read_gbps: {type: number, description: One thread's read rate.}
        barrier_us: {type: number, description: One barrier across all threads.}
        batch_gflops: {type: number, description: The rate at a batch large enough to be bound by arithmetic.}
        noisy: {type: boolean, description: Other work disturbed the measurement. Gauges and alerts leave it out.}
        read_variant: {type: string, description: The variant that read fastest. Later measurements use it.}
        read_by_threads: {type: array, items: {$ref: '#/components/schemas/ThreadRate'}}
        gemv: {type: array, items: {$ref: '#/components/schemas/FormatRate'}}
        operations: {type: array, description: The table that estimates interpolate in., items: {$ref: '#/components/schemas/OperationTime'}}
        engine_fit: {$ref: '#/components/schemas/EngineFit'}
    OperationTime:
      description: One operation of a model's step, timed on the CPU or a GPU.
      type: object
      required: [kind, batch, threads, ns]
      properties:
        kind: {type: string, description: 'stream (a product from memory), product (from the cache on a CPU, and from memory on a GPU), attention or pointwise.'}
        format: {type: string, description: "Of the weights, or of attention's cache."}
        batch: {type: integer}
        depth: {type: integer}
        threads: {type: integer, description: 0 on a GPU.}
        ns: {type: number, description: "The device's time for one token and one weight, activation, or cached element of a head."}
    EngineFit:
      description: How the build that --llama-bench names compares with a device's calibration.
      type: object
      required: [engine, backend, build, runs, scatter, ratios]
      properties:
        engine: {type: string}
        backend: {type: string}
        build: {type: string}
        runs: {type: integer}
        scatter: {type: number, description: The root mean square of the logarithms of the runs over the fit.}
        ratios: {type: object, description: 'By kind of operation, in place of the built-in ones.', additionalProperties: {type: number, format: double}}
    ThreadRate:
      description: The read bandwidth at one thread count.
      type: object
      required: [threads, gbps]
      properties:
        threads: {type: integer}
        gbps: {type: number, description: The median of the samples.}
    FormatRate:
      description: One format's GEMV rate at batch 1.
      type: object
      required: [format, gbps]
      properties:
        format: {type: string}
        gbps: {type: number, description: The median of the samples.}
        cached_core_gbps: {type: number, description: One core's rate on weights in its own cache.}
        variant: {type: string, description: 'The fastest variant. Later measurements on the CPU use it, and a GPU finds its own anew.'}
    GPUMeasurement:
      description: What calibration finds on one GPU. 0 means not measured.
      type: object
      required: [index, device, name, memory_bytes, read_gbps, copy_gbps, launch_us, host_to_device_gbps, device_to_host_gbps,
        noisy, gemv]
      properties:
        index: {type: integer}
        device: {type: string}
        name: {type: string}
        uuid: {type: string}
        pci_address: {type: string}
        memory_bytes: {type: integer, format: int64}
        read_gbps: {type: number}
        copy_gbps: {type: number, description: 'A copy within the device, never taken for its memory bandwidth.'}
        launch_us: {type: number, description: An empty kernel in a queue of many.}
        host_to_device_gbps: {type: number}
        device_to_host_gbps: {type: number}
        noisy: {type: boolean, description: Other work disturbed the measurement. Gauges and alerts leave it out.}
        gemv: {type: array, items: {$ref: '#/components/schemas/FormatRate'}}
        slice_units: {type: integer, description: The compute units of a MIG instance or a partition. Absent for a whole card.}
        power_limit_w: {type: number, description: The limit that the driver enforced.}
        operations: {type: array, items: {$ref: '#/components/schemas/OperationTime'}}
        engine_fit: {$ref: '#/components/schemas/EngineFit'}
    GPUPairMeasurement:
      description: A measured copy between two GPUs, by index.
      type: object
      required: [from, to, peer_access, gbps, latency_us]
      properties:
        from: {type: integer}
        to: {type: integer}
        peer_access: {type: boolean}
        gbps: {type: number, description: The median of the samples.}
        latency_us: {type: number}
        copies: {type: array, description: 'Copies of sizes between those of latency_us and gbps.', items: {$ref: '#/components/schemas/CopyTime'}}
    CopyTime:
      description: One copy between two GPUs, in a queue of many.
      type: object
      required: [bytes, us]
      properties:
        bytes: {type: integer, format: int64}
        us: {type: number}
    Correction:
      description: A saved benchmark, and how it compared with the uncorrected estimate of its day.
      type: object
      required: [engine, backend, placement, decode_factor, prefill_factor, saved_at, model, quant, tool, rows]
      properties:
        engine: {type: string}
        backend: {type: string}
        placement: {type: string}
        decode_factor: {type: number, description: 'The measured rate over the estimated one, and 0 where the benchmark had none.'}
        prefill_factor: {type: number, description: 'The measured rate over the estimated one, and 0 where the benchmark had none.'}
        saved_at: {type: string, format: date-time}
        model: {type: string}
        quant: {type: string}
        tool: {type: string}
        rows: {type: integer}
        cpu: {type: string, description: 'The CPU that held weights in the run, if one did. No other is corrected.'}
        gpu: {type: string, description: 'The models of GPU that held weights in the run, if any did. No others are corrected.'}
        runs: {type: array, items: {$ref: '#/components/schemas/SavedRun'},
          description: "The benchmark's rows, from which each release works out its own factors. Without them nothing is applied."}
        saved_model: {type: string, description: 'The description of the model, where the built-in catalog lacks it.'}
    SavedRun:
      description: One row of a saved benchmark. A rate is 0 where it was not measured.
      type: object
      required: [query, decode_tps, prefill_tps]
      properties:
        query: {type: string, description: The fields of the estimate that describes the row.}
        decode_tps: {type: number}
        prefill_tps: {type: number}
    CatalogCPU:
      description: A CPU's datasheet figures.
      type: object
      required: [name, vendor, platform, family, class, isa, cores, efficiency_cores, ccds, ccd_link_gbps, base_ghz,
        boost_ghz, max_sockets, memory_channels, memory_type, peak_gbps, bandwidth_gbps, bandwidth_limit, tdp_w,
        list_price_usd, price_date, source]
      properties:
        name: {type: string}
        vendor: {type: string}
        platform: {type: string}
        family: {type: string}
        class: {type: string}
        isa: {type: string, description: The instruction set or GPU architecture that ran.}
        cores: {type: integer}
        efficiency_cores: {type: integer}
        ccds: {type: integer}
        ccd_link_gbps: {type: number}
        base_ghz: {type: number}
        boost_ghz: {type: number}
        max_sockets: {type: integer}
        memory_channels: {type: integer}
        memory_type: {type: string}
        peak_gbps: {type: number}
        bandwidth_gbps: {type: number, description: What one socket can attain.}
        bandwidth_limit: {type: string, description: What caps it.}
        tdp_w: {type: number}
        list_price_usd: {type: number, nullable: true}
        price_date: {type: string}
        source: {type: string}
    CatalogGPU:
      description: A GPU's datasheet figures.
      type: object
      required: [name, vendor, architecture, class, memory_gib, memory_kind, unified_memory, bandwidth_gbps, compute_units,
        clock_ghz, fp32_tflops, fp16_vector_tflops, fp16_tensor_tflops, fp8_tensor_tflops, fp4_tensor_tflops,
        int8_tops, interconnect, peer_gbps, pcie_generation, pcie_lanes, mig_profiles, tdp_w, list_price_usd,
        price_date, source, driver_memory_gib, driver_memory_source]
      properties:
        name: {type: string}
        vendor: {type: string}
        architecture: {type: string}
        class: {type: string}
        memory_gib: {type: number, description: On the label.}
        driver_memory_gib: {type: number, description: What the driver shows to programs. Estimates use this.}
        driver_memory_source: {type: string}
        memory_kind: {type: string}
        unified_memory: {type: boolean}
        bandwidth_gbps: {type: number, description: The datasheet's peak.}
        compute_units: {type: integer}
        clock_ghz: {type: number}
        fp32_tflops: {type: number}
        fp16_vector_tflops: {type: number}
        fp16_tensor_tflops: {type: number}
        fp8_tensor_tflops: {type: number}
        fp4_tensor_tflops: {type: number}
        int8_tops: {type: number}
        interconnect: {type: string}
        peer_gbps: {type: number}
        pcie_generation: {type: integer, description: Under load. An idle card's slower link does not count.}
        pcie_lanes: {type: integer}
        mig_profiles: {type: string}
        tdp_w: {type: number}
        list_price_usd: {type: number, nullable: true}
        price_date: {type: string}
        source: {type: string}
    Topology:
      description: How a machine is wired. What no source states is absent or unknown.
      type: object
      required: [sources, instruction_sets, cpus, caches, l3_domains, numa_nodes, usable_cpus, usable_nodes, dimms,
        pci_devices, gpus, nics, gpu_pairs, gpu_nic_pairs, peer_groups, peer_groups_inferred, findings]
      properties:
        sources: {type: array, items: {type: string}, description: What the facts came from.}
        product: {type: string}
        cpu_model: {type: string}
        cpuid: {$ref: '#/components/schemas/CPUID'}
        instruction_sets: {type: array, items: {type: string}, description: "Those that matter to inference, in Linux's spelling."}
        sockets: {type: integer}
        cores: {type: integer}
        threads: {type: integer}
        cpus: {type: array, items: {$ref: '#/components/schemas/CPU'}}
        caches: {type: array, items: {$ref: '#/components/schemas/Cache'}}
        l3_domains: {type: array, items: {$ref: '#/components/schemas/L3Domain'}, description: 'The sets of CPUs that share an L3 cache: the CCDs, from Zen 3 on.'}
        numa_nodes: {type: array, items: {$ref: '#/components/schemas/NUMANode'}}
        usable_cpus: {type: array, items: {type: integer}, description: The CPU ids that affinity and cpusets leave to this process.}
        cpu_quota_cpus: {type: number, description: "The cgroup's limit, in CPUs' worth of time."}
        usable_nodes: {type: array, items: {type: integer}, description: The NUMA nodes that this process may allocate from.}
        memory_bytes: {type: integer, format: int64}
        usable_memory_bytes: {type: integer, format: int64, description: What cgroups and cpusets leave of the memory.}
        dimms: {type: array, items: {$ref: '#/components/schemas/DIMM'}}
        dimm_summary: {$ref: '#/components/schemas/DIMMSummary'}
        pci_devices: {type: array, items: {$ref: '#/components/schemas/PCIDevice'}}
        iommu: {type: string, description: 'off, passthrough or translating.'}
        rdma_peer_memory: {type: boolean, description: The GPU driver offers its memory to NICs.}
        gpus: {type: array, items: {$ref: '#/components/schemas/GPU'}}
        nics: {type: array, items: {$ref: '#/components/schemas/NIC'}}
        gpu_pairs: {type: array, items: {$ref: '#/components/schemas/GPUPair'}}
        gpu_nic_pairs: {type: array, items: {$ref: '#/components/schemas/GPUNICPair'}}
        all_reduces: {type: array, items: {$ref: '#/components/schemas/AllReduce'}, description: Pasted runs of nccl-tests.}
        peer_groups: {type: array, items: {type: array, items: {type: integer}}, description: GPU indices that reach one another without the host's memory.}
        peer_groups_inferred: {type: boolean, description: 'Some pair has no verdict from a driver or a test, so wiring decided.'}
        findings: {type: array, items: {$ref: '#/components/schemas/Finding'}}
    CPUID:
      description: How the first CPU identifies its design. x86 has the first four fields, and Arm the last two.
      type: object
      properties:
        vendor: {type: string, description: 'Such as GenuineIntel or AuthenticAMD.'}
        family: {type: integer}
        model: {type: integer}
        stepping: {type: integer}
        implementer: {type: string, description: 'In hexadecimal, such as 0x41.'}
        part: {type: string, description: 'In hexadecimal, such as 0xd0c.'}
    CPU:
      description: One hardware thread.
      type: object
      required: [id, core, socket]
      properties:
        id: {type: integer}
        core: {type: integer}
        socket: {type: integer}
        numa_node: {type: integer}
        l3_domain: {type: integer}
        efficiency: {type: boolean, description: One of the slower cores of a hybrid CPU.}
    Cache:
      description: The caches of one level, type and size.
      type: object
      required: [level, type, size_bytes, count]
      properties:
        level: {type: integer}
        type: {type: string}
        size_bytes: {type: integer, format: int64}
        count: {type: integer}
    L3Domain:
      description: The CPUs that share one L3 cache.
      type: object
      required: [index, socket, cpus]
      properties:
        index: {type: integer}
        socket: {type: integer}
        size_bytes: {type: integer, format: int64}
        cpus: {type: array, items: {type: integer}}
    NUMANode:
      description: A pool of memory and the CPUs nearest to it.
      type: object
      required: [id, cpus, memory_only, distances]
      properties:
        id: {type: integer}
        socket: {type: integer}
        cpus: {type: array, items: {type: integer}}
        memory_bytes: {type: integer, format: int64}
        memory_only: {type: boolean, description: 'A node without CPUs, such as CXL memory.'}
        distances: {type: array, items: {type: integer}, description: 'In the order of numa_nodes, where 10 is local.'}
    DIMM:
      description: One memory slot, empty or filled.
      type: object
      required: [locator, filled]
      properties:
        locator: {type: string}
        bank: {type: string}
        filled: {type: boolean}
        size_bytes: {type: integer, format: int64}
        type: {type: string}
        ranks: {type: integer}
        width_bits: {type: integer}
        rated_mts: {type: integer}
        configured_mts: {type: integer}
        channel: {type: string}
    DIMMSummary:
      description: The DIMMs of all sockets together. Speeds are those of the slowest.
      type: object
      required: [slots, slots_filled]
      properties:
        type: {type: string}
        slots: {type: integer}
        slots_filled: {type: integer}
        size_bytes: {type: integer, format: int64}
        sockets: {type: integer}
        channels: {type: integer}
        channels_filled: {type: integer}
        rated_mts: {type: integer}
        configured_mts: {type: integer}
        peak_gbps: {type: number}
    PCIDevice:
      description: One function in the PCIe tree.
      type: object
      required: [address]
      properties:
        address: {type: string}
        parent: {type: string, description: The bridge above.}
        host_bridge: {type: string}
        class: {type: string}
        id: {type: string}
        name: {type: string}
        driver: {type: string}
        numa_node: {type: integer}
        width: {type: integer}
        max_width: {type: integer}
        generation: {type: integer}
        max_generation: {type: integer}
        link_gbps: {type: number}
        acs_redirect: {type: boolean, description: The port sends peer traffic up to the CPU.}
    GPU:
      description: One card, however it is partitioned.
      type: object
      required: [index, vendor, vendor_index, integrated, mig_instances, partitions]
      properties:
        index: {type: integer}
        vendor: {type: string}
        vendor_index: {type: integer, description: The number that nvidia-smi or amd-smi gives the card.}
        device: {type: string, description: The name to measure it by.}
        name: {type: string}
        pci_address: {type: string}
        pci_id: {type: string}
        uuid: {type: string}
        architecture: {type: string}
        compute_units: {type: integer}
        memory_bytes: {type: integer, format: int64}
        reserved_memory_bytes: {type: integer, format: int64, description: 'What the driver keeps of that, where nvidia-smi tells.'}
        power_limit_w: {type: integer}
        visible_memory_bytes: {type: integer, format: int64, description: How much of its memory the PCIe BAR exposes.}
        integrated: {type: boolean, description: It shares the CPU's memory.}
        numa_node: {type: integer}
        pcie_width: {type: integer, description: Lanes at the narrowest hop to the CPU.}
        pcie_generation: {type: integer, description: Under load. An idle card's slower link does not count.}
        pcie_max_width: {type: integer}
        pcie_max_generation: {type: integer}
        pcie_gbps: {type: number}
        mig_instances: {type: array, items: {$ref: '#/components/schemas/MIGInstance'}}
        compute_partition: {type: string}
        memory_partition: {type: string}
        partitions: {type: array, items: {$ref: '#/components/schemas/Partition'}}
    MIGInstance:
      description: One MIG device of an NVIDIA GPU.
      type: object
      required: [index]
      properties:
        index: {type: integer}
        profile: {type: string}
        uuid: {type: string}
        gpu_instance: {type: integer, description: Instances with the same number share one memory_bytes.}
        compute_units: {type: integer}
        memory_bytes: {type: integer, format: int64}
    Partition:
      description: One of the devices that a partitioned AMD GPU appears as.
      type: object
      required: [kfd_node]
      properties:
        kfd_node: {type: integer}
        compute_units: {type: integer}
        memory_bytes: {type: integer, format: int64}
    NIC:
      description: One physical network function.
      type: object
      required: [index]
      properties:
        index: {type: integer}
        name: {type: string}
        pci_address: {type: string}
        pci_id: {type: string}
        numa_node: {type: integer}
        link_layer: {type: string}
        rdma: {type: boolean}
        rate_gbps: {type: number, description: 'In bytes, as everywhere: a 400 Gb/s port has 50.'}
        state: {type: string}
        pcie_width: {type: integer, description: Lanes at the narrowest hop to the CPU.}
        pcie_generation: {type: integer, description: Under load. An idle card's slower link does not count.}
        pcie_max_width: {type: integer}
        pcie_max_generation: {type: integer}
        pcie_gbps: {type: number}
    GPUPair:
      description: The way between two GPUs, and whether it may be used.
      type: object
      required: [gpu_a, gpu_b, path, peer_access, reason]
      properties:
        gpu_a: {type: integer}
        gpu_b: {type: integer}
        path: {type: string, description: 'NVLink, xGMI, PIX, PXB, PHB, NODE, SYS, PCIe (at an unknown distance) or unknown.'}
        peer_access: {type: string, description: 'verified, claimed, inferred, unknown, refused or broken.'}
        reason: {type: string}
        reported_path: {type: string}
        links: {type: integer}
        link_gbps: {type: number}
        driver_access: {type: string}
        driver_detail: {type: string}
        tested_access: {type: string}
        tested_detail: {type: string}
        copy_gbps: {type: number, description: 'A pasted measurement of a copy with peer access asked for, in the slower direction.'}
        copy_latency_us: {type: number, description: The latency of that copy.}
        host_copy_gbps: {type: number, description: The rate of a copy through the host.}
    AllReduce:
      description: A measured run of that collective.
      type: object
      required: [ranks, nodes]
      properties:
        ranks: {type: integer, description: The GPUs of all nodes.}
        nodes: {type: integer}
        gpu: {type: string, description: 'Their name, where all have the same.'}
        latency_us: {type: number, description: The time of a small message.}
        bus_gbps: {type: number, description: What each rank sends of a large message.}
    GPUNICPair:
      description: The way between a GPU and a NIC.
      type: object
      required: [gpu, nic, path, nearest, gpudirect_rdma, reason]
      properties:
        gpu: {type: integer}
        nic: {type: integer}
        path: {type: string, description: 'NVLink, xGMI, PIX, PXB, PHB, NODE, SYS, PCIe (at an unknown distance) or unknown.'}
        nearest: {type: boolean, description: One of the best NICs for this GPU.}
        gpudirect_rdma: {type: string, description: 'yes, slow, no or unknown.'}
        reason: {type: string}
        reported_path: {type: string}
    Model:
      description: A model as one flat row.
      type: object
      required: [model, short_name, origin, architecture, parameters, active_parameters, mtp_parameters, layers,
        attention_layers, window_layers, recurrent_layers, moe_layers, experts, experts_used, hidden_size,
        vocab_size, max_context, quant, weight_bytes, kv_bytes_per_token, warnings]
      properties:
        model: {type: string, description: Its id or saved name.}
        short_name: {type: string}
        origin: {type: string, description: 'catalog, or for a saved model config or gguf.'}
        architecture: {type: string}
        parameters: {type: integer, format: int64, description: Without MTP layers or a vision tower.}
        active_parameters: {type: integer, format: int64, description: Those that one token reads.}
        mtp_parameters: {type: integer, format: int64}
        layers: {type: integer}
        attention_layers: {type: integer}
        window_layers: {type: integer}
        recurrent_layers: {type: integer}
        moe_layers: {type: integer}
        experts: {type: integer}
        experts_used: {type: integer}
        hidden_size: {type: integer}
        vocab_size: {type: integer}
        max_context: {type: integer}
        quant: {type: string, description: As published.}
        weight_bytes: {type: integer, format: int64}
        kv_bytes_per_token: {type: integer, format: int64, description: 'In f16, until the sliding windows are full.'}
        warnings: {type: array, items: {$ref: '#/components/schemas/Finding'}}
    MachineRow:
      description: A saved machine as one flat row.
      type: object
      required: [name, profile_id, cpu, gpu, gpu_count, saved_runs]
      properties:
        name: {type: string}
        profile_id: {type: string, description: 'The saved profile, which a request may pin.'}
        measured_at: {type: string, format: date-time}
        cpu: {type: string}
        sockets: {type: integer}
        cores: {type: integer}
        memory_bytes: {type: integer, format: int64}
        gpu: {type: string}
        gpu_count: {type: integer}
        read_gbps: {type: number, description: The CPU's measured read bandwidth.}
        saved_runs: {type: integer, description: Benchmarks that correct this machine's estimates.}
        other_hardware: &other_hardware {type: boolean, description: 'Only on `local`: it was measured on other hardware than the server has now, so estimates refuse it until the next calibration.'}
    Machine:
      description: A saved machine with its wiring.
      type: object
      required: [name, profile_id, cpu, gpu, gpu_count, saved_runs, topology]
      properties:
        name: {type: string}
        profile_id: {type: string, description: 'The saved profile, which a request may pin.'}
        measured_at: {type: string, format: date-time}
        cpu: {type: string}
        sockets: {type: integer}
        cores: {type: integer}
        memory_bytes: {type: integer, format: int64}
        gpu: {type: string}
        gpu_count: {type: integer}
        read_gbps: {type: number, description: The CPU's measured read bandwidth.}
        saved_runs: {type: integer, description: Benchmarks that correct this machine's estimates.}
        other_hardware: *other_hardware
        topology: {allOf: [{$ref: '#/components/schemas/Topology'}], nullable: true}
    Job:
      description: A measurement or a replay in the background. The server keeps the last 100 until it restarts.
      type: object
      required: [id, kind, status, progress, step, created_at]
      properties:
        id: {type: string}
        kind: {type: string, description: 'What it does, such as calibration, decode, soak or replay.'}
        status: {type: string, description: 'running, succeeded, failed or cancelled.'}
        progress: {type: number, description: 'The share that is done, 0 to 1.'}
        step: {type: string, description: What runs now.}
        created_at: {type: string, format: date-time}
        finished_at: {type: string, format: date-time}
        result: {type: object, description: What the route would have answered.}
        error: {$ref: '#/components/schemas/Problem'}
    Problem:
      description: An RFC 9457 problem document.
      type: object
      example: {type: 'about:blank', title: Bad Request, status: 400, field: batch, detail: 'batch: 0 is not allowed; give a whole number from 1 to 65536'}
      required: [type, title, status, detail]
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer, description: The HTTP status.}
        detail: {type: string, description: The field at fault and the remedy.}
        field: {type: string, description: 'The field at fault, where there is one. One inside a list reads as `candidates[0].price`.'}
    PriceSheetRequest:
      description: A supplier's sheet, as text or as a workbook. A plan takes the same fields.
      type: object
      example: {prices_csv: "Item,Qty,Total\nRTX 3090,4,$3000"}
      additionalProperties: false
      properties:
        prices_csv: &prices_csv {type: string, maxLength: 1000000, description: 'The text of a price sheet: CSV, cells copied from a spreadsheet, or a Markdown table.'}
        prices_xlsx: &prices_xlsx {type: string, description: 'In place of prices_csv, an .xlsx file of at most 2 MiB, in base64.'}
        price_column: &price_column {type: string, maxLength: 400, description: "The heading or the letter of the sheet's column of prices. A refusal names this field when that is in doubt."}
        price_currency: &price_currency {type: string, maxLength: 20, description: "The sheet's currency, such as EUR. Rows in another are left out. A refusal names this field when there are several."}
        price_corrections: &price_corrections {type: array, items: {$ref: '#/components/schemas/PriceCorrection'}, maxItems: 2000, description: Rows of the sheet to read otherwise.}
    PriceCorrection:
      description: Overrules the reading of one row. What is absent stays as it was read.
      type: object
      additionalProperties: false
      required: [cell]
      properties:
        cell: {type: string, maxLength: 500, description: The row's cell.}
        part: {type: string, maxLength: 200, description: 'One of its choices, or any part that a row may name, such as L40S, host 4 or 64GB DDR5.'}
        unit_price: {type: number, minimum: 0, maximum: 10000000000000, x-money: true, description: "For one, in the row's currency."}
        leave_out: {type: boolean}
    PriceSheet:
      description: What was read from a sheet.
      type: object
      required: [currency, rows, warnings]
      properties:
        currency: {type: string, description: That of every row that is used. Empty when the sheet names none.}
        rows: {type: array, items: {$ref: '#/components/schemas/PriceRow'}}
        warnings: {type: array, items: {$ref: '#/components/schemas/Finding'}}
    PriceRow:
      description: How one row was understood. Where each supplier has a column, there is one for each supplier's cell.
      type: object
      required: [cell, text, column, written, supplier, part, quantity, unit_price, currency, used, corrected, note, choices]
      properties:
        cell: {type: string, description: 'Where its price stands, such as C5, or GPUs!C5 among several worksheets. A correction names the row by it.'}
        text: {type: string, description: What the sheet calls it.}
        column: {type: string, description: The heading above its price.}
        written: {type: string, description: The price as the sheet gives it.}
        supplier: {type: string}
        part: {type: string, description: 'A GPU or CPU of the catalog, host N, memory, network or a kind of network. Empty when none was matched.'}
        quantity: {type: number, description: 'The parts that the row counts, or for memory the GiB.'}
        unit_price: {type: number, nullable: true, description: 'For one part, or one GiB. Null when there is none to be read.'}
        currency: {type: string}
        used: {type: boolean, description: At most one row of each part is used.}
        corrected: {type: boolean}
        note: {type: string, description: 'Why it is left out, or how its price was reached.'}
        choices: {type: array, items: {type: string}, description: Parts that an unmatched row might be.}
    Recommendation:
      description: A model that runs well on a machine, at its best quant.
      type: object
      required: [rank, model, released, parameters, active_parameters, quant, weight_bytes, engine, placement, context, memory_gib,
        decode_tps, decode_tps_low, decode_tps_high, prefill_tps, estimate_query, warnings]
      properties:
        rank: {type: integer, description: 'From 1, by size and age. It says nothing of quality.'}
        model: {type: string}
        released: {type: string, description: 'The year and month of the model or its series, or empty.'}
        parameters: {type: integer, format: int64}
        active_parameters: {type: integer, format: int64}
        quant: {type: string}
        weight_bytes: {type: integer, format: int64}
        engine: {type: string}
        placement: {type: string}
        context: {type: integer}
        memory_gib: {type: number, description: "The host's memory, as given or assumed. 0 when only GPUs are named."}
        decode_tps: {type: number, description: For one sequence with a full context.}
        decode_tps_low: {type: number}
        decode_tps_high: {type: number}
        prefill_tps: {type: number}
        estimate_query: {type: string, description: "The query for /v1/estimate that gives this row, with the engine's command."}
        warnings: {type: array, items: {$ref: '#/components/schemas/Finding'}}
    Version:
      description: The build that is running.
      type: object
      required: [version, commit, go, platform]
      properties:
        version: {type: string}
        commit: {type: string}
        go: {type: string}
        platform: {type: string}
    PlanRequest:
      description: A buyer's question. Money is in any one currency; the built-in list prices are in US dollars.
      type: object
      example: {model: llama-3.3-70b, quant: 4bit, users: 20, min_tps_per_user: 25, context: 16384}
      additionalProperties: false
      properties:
        model: *model
        parameters_b: *parameters_b
        active_parameters_b: *active_parameters_b
        quant: *quant
        size_gib: *size_gib
        quant_overrides: *quant_overrides
        context: &plan_context {type: integer, minimum: 2, maximum: 16777216, description: 'Tokens that each user holds. Default: 4096.'}
        depth: &plan_depth {type: integer, minimum: 0, maximum: 16777216, description: Stands in for context when that is absent.}
        prompt_tokens: &plan_prompt_tokens {type: integer, minimum: 1, maximum: 16777216, description: 'What each request adds to the context. Default: 1024.'}
        output_tokens: &plan_output_tokens {type: integer, minimum: 1, maximum: 16777216, description: 'The length of each answer. Default: 512.'}
        kv_type: *kv_type
        batch: &plan_batch {type: integer, minimum: 1, maximum: 1000000, description: The most users that one replica may take.}
        users: &plan_users {type: integer, minimum: 1, maximum: 1000000, description: 'People who all generate at once. Default: 1.'}
        request_rate: &plan_request_rate {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1000000, description: 'Requests that arrive each second, in place of users.'}
        workload: &plan_workload {type: string, maxLength: 200, description: 'chat, rag, coding or batch. It fills in the lengths, the speed and the wait that are absent.'}
        objective: &plan_objective {type: string, maxLength: 200, description: 'cheapest, the default, or most_users within budget.'}
        margin: &plan_margin {type: string, maxLength: 200, description: 'What the target is held against: low, the default, for the low end of the 80% interval, or expected.'}
        latency_percentile: &plan_latency_percentile {type: number, minimum: 50, maximum: 99.9, description: 'The percentage of requests that must meet the speed and the wait, in a simulated server. Default: 95 with request_rate, and else no simulation.'}
        spare_replicas: &plan_spare_replicas {type: integer, minimum: 0, maximum: 1000, description: 'Copies of the model beyond those that the load needs, so that one may fail. Default: 0.'}
        min_tps_per_user: &plan_min_tps_per_user {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1000000000, x-go-type-skip-optional-pointer: true, description: "Tokens a second that each must get. Default: the workload's, or 20."}
        max_time_to_first_token_s: &plan_max_time_to_first_token_s {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1000000, description: The longest wait for a first token.}
        budget: &plan_budget {type: number, minimum: 0, exclusiveMinimum: true, maximum: 10000000000000, x-money: true, description: The most that buying the hardware may cost.}
        max_power_w: &plan_max_power_w {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1000000000, description: The most that it may draw.}
        gpu: &plan_gpu {type: string, maxLength: 2000, description: 'Search only these GPUs, with commas.'}
        cpu: &plan_cpu {type: string, maxLength: 2000, description: 'Search only these CPUs, with commas.'}
        engine: &plan_engine {type: string, maxLength: 200, description: Search only this engine.}
        backend: *backend
        placement: &plan_placement {type: string, maxLength: 200, description: Search only this placement.}
        network: *network
        gpus_per_node: &plan_gpus_per_node {type: integer, minimum: 1, maximum: 8, description: The most that a node may hold. Smaller nodes are tried too.}
        consumer_gpus: &plan_consumer_gpus {type: boolean, description: 'False keeps gaming cards out. Default: true.'}
        speculation: &plan_speculation {type: string, maxLength: 200, description: 'none, or a method to try beside plain decoding: mtp, eagle, draft or ngram. Default: mtp where the model has it.'}
        max_gpus: &plan_max_gpus {type: integer, minimum: 1, maximum: 1000000, description: 'The most GPUs in all, or nodes where there are none. Default: 1024.'}
        limit: &plan_limit {type: integer, minimum: 1, maximum: 200, description: 'The most options to return. Default: 20.'}
        candidates: {type: array, items: {$ref: '#/components/schemas/Candidate'}, maxItems: 100, description: Quotes to judge in place of the catalog. Every one comes back.}
        prices: {type: array, items: {$ref: '#/components/schemas/Price'}, maxItems: 2000, description: The buyer's own prices.}
        prices_csv: *prices_csv
        prices_xlsx: *prices_xlsx
        price_column: *price_column
        price_currency: *price_currency
        price_corrections: *price_corrections
        list_prices: &plan_list_prices {type: boolean, description: 'Whether dated built-in prices fill the gaps. Default: all of them when no prices are given, and else those of lesser parts and rentals.'}
        currency: &plan_currency {type: string, maxLength: 200, description: "That of all money here, such as EUR. Default: the sheet's, or USD."}
        exchange_rate: &plan_exchange_rate {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1000000, description: What one US dollar is worth in that currency. Without it another currency gets no built-in prices.}
        electricity_per_kwh: &plan_electricity_per_kwh {type: number, minimum: 0, maximum: 1000000, description: 'Default: 0.15.'}
        amortisation_years: &plan_amortisation_years {type: number, minimum: 0, exclusiveMinimum: true, maximum: 100, description: 'Default: 3.'}
        utilisation: &plan_utilisation {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1, description: 'The share of the time in which the users generate. Default: 1.'}
        pue: &plan_pue {type: number, minimum: 1, maximum: 5, description: "The site's power over the hardware's, which is the overhead of cooling. Default: 1.4."}
        idle_power_share: &plan_idle_power_share {type: number, minimum: 0, maximum: 1, description: 'The share of full power that idle hardware draws. Default: 0.25.'}
        hosting_per_kw_month: &plan_hosting_per_kw_month {type: number, minimum: 0, maximum: 1000000000, description: 'Rack space for a month, by the kW, without electricity. Default: 150 US dollars.'}
        support_share: &plan_support_share {type: number, minimum: 0, maximum: 1, description: 'The share of the purchase price that support costs each year. Default: 0.05.'}
        csv_layout: &plan_csv_layout {type: string, maxLength: 200, description: 'How the answer comes as CSV: rows, the default, with one for each option, or report, to be read by people.'}
    Candidate:
      description: A whole system that the buyer has a quote for. An engine or placement that is absent is searched.
      type: object
      example: {label: two H100s, gpu: H100 PCIe, gpu_count: 2, price: 65000, power_w: 1200}
      additionalProperties: false
      properties:
        label: {type: string, maxLength: 200, description: The buyer's name for it.}
        machine: *machine
        cpu: *cpu
        sockets: *sockets
        memory_type: *memory_type
        memory_channels: *memory_channels
        memory_gib: *memory_gib
        gpu: *gpu
        gpu_count: *gpu_count
        interconnect: *interconnect
        mig_profile: *mig_profile
        mps_clients: *mps_clients
        nodes: *nodes
        network: *network
        cpu_bandwidth_gbps: *cpu_bandwidth_gbps
        gpu_bandwidth_gbps: *gpu_bandwidth_gbps
        gpu_memory_gib: *gpu_memory_gib
        quant: *quant
        engine: *engine
        backend: *backend
        placement: *placement
        threads: *threads
        numa: *numa
        system: {type: string, maxLength: 200, description: 'The hardware in words, such as DGX B200, 2x Xeon 8558 or 12 x L40S in 3 nodes.'}
        total_gpus: {type: integer, minimum: 1, maximum: 131072, description: "The GPUs of all its nodes, in place of gpu_count, which is each node's."}
        count: {type: integer, minimum: 1, maximum: 100000, description: 'How many of the whole system. It multiplies the prices and the power too. Default: 1.'}
        price: {type: number, minimum: 0, maximum: 10000000000000, description: 'Of the whole system. Absent means unpriced, never free.'}
        price_per_hour: {type: number, minimum: 0, maximum: 1000000000, description: To rent the whole system. It then comes back among the rentals.}
        power_w: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1000000000, description: "Of the whole system. Default: from the parts' ratings."}
    Price:
      description: The price of one part.
      type: object
      additionalProperties: false
      required: [name, price]
      properties:
        name: {type: string, maxLength: 200, description: 'A GPU or CPU, host, host 8 (for up to 8 GPUs), memory (per GiB) or network (per node).'}
        price: {type: number, minimum: 0, maximum: 10000000000000, description: For one.}
    Plan:
      description: The answer to a plan. It repeats the question with its defaults filled in.
      type: object
      required: [model, users, min_tps_per_user, context, prompt_tokens, output_tokens, electricity_per_kwh,
        amortisation_years, utilisation, summary, options, near_misses, node_sizes, searched, warnings, question, recommendation,
        currency, objective, margin, workload, request_rate, latency_percentile, max_time_to_first_token_s, budget, assumptions,
        rentals, unpriced_options, break_even_utilisation, payback_month]
      properties:
        model: {type: string}
        users: {type: integer, description: 'Under most_users, the most that the best option serves. 0 with request_rate.'}
        min_tps_per_user: {type: number}
        context: {type: integer}
        prompt_tokens: {type: integer}
        output_tokens: {type: integer}
        electricity_per_kwh: {type: number}
        amortisation_years: {type: number}
        utilisation: {type: number}
        summary: {type: string, description: 'The recommendation, and then how renting compares and what could change the answer.'}
        options: {type: array, items: {$ref: '#/components/schemas/PlanOption'}, description: 'Purchases that meet the target, the cheapest first, or that of most users. Quotes and named parts without a price come last.'}
        near_misses: {type: array, items: {$ref: '#/components/schemas/PlanOption'}, description: 'Those that do not, the closest first, each with its reason.'}
        node_sizes: {type: array, items: {$ref: '#/components/schemas/PlanOption'}, description: The best GPU option for hosts of each size.}
        price_rows: {type: array, items: {$ref: '#/components/schemas/PriceRow'}, description: How each row of the sheet was understood.}
        searched: {type: integer, description: How many estimates were made.}
        warnings: {type: array, items: {$ref: '#/components/schemas/Finding'}}
        question: {type: string, description: The question in plain words.}
        recommendation: {type: string, description: The answer in one sentence.}
        currency: {type: string, description: That of all money in the answer.}
        objective: {type: string}
        margin: {type: string}
        workload: {type: string}
        request_rate: {type: number, nullable: true}
        latency_percentile: {type: number, nullable: true, description: Null when the target is held against means.}
        max_time_to_first_token_s: {type: number, nullable: true}
        budget: {type: number, nullable: true}
        assumptions: {type: array, items: {$ref: '#/components/schemas/PlanAssumption'}}
        rentals: {type: array, items: {$ref: '#/components/schemas/PlanOption'}, description: 'Cloud instances that meet the target, by total_cost.'}
        unpriced_options: {type: array, items: {$ref: '#/components/schemas/PlanOption'}, description: 'Systems of the catalog that meet the target and have no price, the smallest first.'}
        break_even_utilisation: {type: number, nullable: true, description: The share of hours above which the best purchase beats the best rental. Null if it never does.}
        payback_month: {type: integer, nullable: true, description: 'The month in which that purchase has cost less than that rental, at utilisation. Null if it never has.'}
    PlanAssumption:
      description: One input that a plan rests on, in plain words.
      type: object
      required: [field, label, value, text, given]
      properties:
        field: {type: string, description: The field of the request that changes it.}
        label: {type: string, example: Cooling}
        value: {type: string, description: As that field takes it., example: '1.4'}
        text: {type: string, description: The value with its unit or meaning.}
        given: {type: boolean, description: False of a default.}
    Part:
      description: One line of a parts list.
      type: object
      required: [name, quantity, unit_price, total, price_source, price_kind, price_date]
      properties:
        name: {type: string}
        quantity: {type: number}
        unit_price: {type: number, nullable: true}
        total: {type: number, nullable: true}
        price_source: {type: string, description: 'What the price rests on, with its date and address.'}
        price_kind: {type: string, description: 'yours, list, rough, assumed (a round figure) or none.'}
        price_date: {type: string, description: Empty where there is none.}
    System:
      description: 'A platform with every slot filled, or a cloud instance.'
      type: object
      required: [name, kind, gpu, gpu_count, nodes, cpu, sockets, memory_gib, rack_units, power_w, price, price_per_hour, currency,
        price_kind, price_date, price_source, parts, source]
      properties:
        name: {type: string}
        kind: {type: string, description: 'hgx, oam, rack, superchip, pcie_server, cpu_server, workstation, desktop, unified or cloud.'}
        gpu: {type: string}
        gpu_count: {type: integer, description: Of each node.}
        nodes: {type: integer}
        cpu: {type: string}
        sockets: {type: integer}
        memory_gib: {type: number, description: 0 where it is not known.}
        rack_units: {type: integer, description: 0 beside a desk or in a cloud.}
        power_w: {type: number, nullable: true, description: 'At the wall, under full load.'}
        price: {type: number, nullable: true, description: The sum of the parts. Null when one has no price.}
        price_per_hour: {type: number, nullable: true}
        currency: {type: string}
        price_kind: {type: string, description: 'list, rough or none.'}
        price_date: {type: string, description: That of the main part.}
        price_source: {type: string, description: That of the main part.}
        parts: {type: array, items: {$ref: '#/components/schemas/Part'}}
        source: {type: string, description: Of its slots and power. Empty where they are round figures.}
    PlanOption:
      description: One way to serve the users. The estimate's fields describe one replica; cost and power are those of all.
      type: object
      allOf: [{$ref: '#/components/schemas/Estimate'}]
      required: [rank, label, meets_target, reason, cost, cost_per_million_tokens, unpriced, price_basis, power_w,
        tps_per_user_low, total_gpus, total_nodes, gpus_per_node, verdict, system, system_kind, hardware, setup, parts, rack_units,
        total_cost, monthly_cost, electricity_cost, hosting_cost, support_cost, total_cost_per_million_tokens, instance, instances,
        price_per_hour, max_users, max_rate_in_target, tps_per_user, first_token_s]
      properties:
        rank: {type: integer, description: 'From 1. Near misses are numbered after the options.'}
        label: {type: string}
        meets_target: {type: boolean}
        reason: {type: string, description: The verdict's reason.}
        cost: {type: number, nullable: true, description: 'The purchase price, which parts sum to. Null for a rental, and when the main part has none.'}
        cost_per_million_tokens: {type: number, nullable: true, description: 'From the price and the electricity under load alone, or from the rent.'}
        unpriced: {type: string, description: What cost leaves out.}
        price_basis: {type: string, description: Where the prices come from.}
        power_w: {type: number}
        tps_per_user_low: {type: number, nullable: true, description: 'The low end of the interval of tps_per_user.'}
        total_gpus: {type: integer}
        total_nodes: {type: integer}
        gpus_per_node: {type: integer}
        verdict: {type: string, description: 'best, meets_target, no_price, incomplete_price or check_totals; of a near miss, too_slow, does_not_fit, cannot_run, over_budget or over_limit.'}
        system: {type: string, description: 'What one of the machines is, such as HGX server with 8 x NVIDIA B200.'}
        system_kind: {type: string, description: 'The kind in /v1/systems, or quote.'}
        hardware: {type: string, description: 'All that is bought or rented, with its totals in words.'}
        setup: {type: string, description: 'How the model runs on it, in words.'}
        parts: {type: array, items: {$ref: '#/components/schemas/Part'}, description: Empty for a rental.}
        rack_units: {type: integer}
        total_cost: {type: number, nullable: true, description: 'Over amortisation_years: cost with electricity, hosting and support, or the rent for the share utilisation of the hours.'}
        monthly_cost: {type: number, nullable: true, description: 'What each month adds, so that m months come to cost + m x monthly_cost.'}
        electricity_cost: {type: number, nullable: true, description: 'Its part of total_cost, idle hours and cooling included. Null for a rental, as the next two are.'}
        hosting_cost: {type: number, nullable: true}
        support_cost: {type: number, nullable: true}
        total_cost_per_million_tokens: {type: number, nullable: true}
        instance: {type: string, description: A rental's provider and type.}
        instances: {type: integer, description: How many are rented.}
        price_per_hour: {type: number, nullable: true, description: Of one instance.}
        max_users: {type: integer, description: 'The most users that it serves at once within the target, without its spare replicas.'}
        max_rate_in_target: {type: number, nullable: true, description: 'With request_rate, the most requests a second that it serves within the target.'}
        tps_per_user: {type: number, nullable: true, description: 'What min_tps_per_user is held against: under margin, with prompts arriving and a full context, and at latency_percentile if there is one.'}
        first_token_s: {type: number, nullable: true, description: What max_time_to_first_token_s is held against.}
    Diagnosis:
      description: A benchmark set beside the estimate.
      type: object
      required: [tool, model, engine, machine, cpu, gpu, basis, findings, rows, correction, saved]
      properties:
        tool: {type: string}
        model: {type: string}
        engine: {type: string}
        machine: {type: string}
        cpu: {type: string}
        gpu: {type: string}
        basis: {type: string, description: "What the hardware's rates rest on: measured, datasheet or mixed."}
        findings: {type: array, items: {$ref: '#/components/schemas/DiagnosisFinding'}}
        rows: {type: array, items: {$ref: '#/components/schemas/DiagnosisRow'}}
        correction: {allOf: [{$ref: '#/components/schemas/Correction'}], nullable: true, description: What saving this run puts on later estimates.}
        saved: {type: boolean, description: The correction is stored against the machine.}
    Recognition:
      description: What a paste or a file is, and what it says. Of benchmark, machine and model, the one that kind names is there.
      type: object
      required: [kind, query, missing, like_models]
      properties:
        kind: {type: string, description: 'benchmark, machine or model.'}
        query: {type: string, description: 'The fields of an estimate or a diagnosis that stand for it while it is not saved, as a query string. They say less than a saved machine or model does.'}
        missing: {type: array, items: {type: string}, description: 'The fields that it leaves open, of model, quant, gpu and cpu.'}
        like_models: {type: array, items: {type: string}, description: "The catalog's models of the same size, the likeliest first."}
        benchmark: {$ref: '#/components/schemas/BenchmarkOutline'}
        machine: {$ref: '#/components/schemas/Topology'}
        model: {$ref: '#/components/schemas/Model'}
    BenchmarkOutline:
      description: What a benchmark says of its first run. What it does not say is empty or 0.
      type: object
      required: [tool, rows, model, parameters, quant, cpu, gpu]
      properties:
        tool: {type: string}
        rows: {type: integer, description: Of the whole benchmark.}
        model: {type: string, description: "Its name, or that of its file."}
        parameters: {type: integer, format: int64}
        quant: {type: string}
        cpu: {type: string, description: Only one that the catalog has.}
        gpu: {type: string, description: Only those that the catalog has.}
    DiagnosisFinding:
      description: One thing that a benchmark shows.
      type: object
      required: [code, message, depth]
      properties:
        code: {type: string, description: A stable name to act on.}
        message: {type: string, description: 'What it means, and what to do.'}
        depth: {type: integer, nullable: true, description: 'That of the row it is about, and null for the whole run.'}
    DiagnosisRow:
      description: One row of the benchmark. What was not run is null.
      type: object
      required: [line, quant, backend, placement, gpu_layers, threads, kv_type, depth, batch, prompt_tokens, output_tokens,
        measured_decode_tps, decode_tps, decode_tps_low, decode_tps_high, ceiling_tps, decode_ratio,
        measured_prefill_tps, prefill_tps, prefill_ratio, bottleneck, verdict,
        concurrency, request_rate, requests, measured_output_tps, output_tps, measured_tpot_ms, tpot_ms, tpot_ms_low, tpot_ms_high,
        measured_ttft_median_ms, ttft_median_ms, measured_ttft_p99_ms, ttft_p99_ms, measured_running_batch, running_batch, cause,
        better_setting, better_decode_tps, better_prefill_tps]
      properties:
        line: {type: integer, description: In the paste.}
        quant: {type: string}
        backend: {type: string}
        placement: {type: string}
        gpu_layers: {type: integer}
        threads: {type: integer}
        kv_type: {type: string}
        depth: {type: integer}
        batch: {type: integer}
        prompt_tokens: {type: integer}
        output_tokens: {type: integer}
        measured_decode_tps: {type: number, nullable: true}
        decode_tps: {type: number, nullable: true, description: 'What the engine is expected to reach, summed over the batch.'}
        decode_tps_low: {type: number, nullable: true, description: 'The low end of an 80% interval, from the errors on like published runs.'}
        decode_tps_high: {type: number, nullable: true, description: The high end of that interval.}
        ceiling_tps: {type: number, nullable: true, description: What memory bandwidth allows any engine.}
        decode_ratio: {type: number, nullable: true, description: The measured rate over the uncorrected estimate.}
        measured_prefill_tps: {type: number, nullable: true}
        prefill_tps: {type: number, nullable: true, description: 'Prompt tokens a second, for prompt_tokens.'}
        prefill_ratio: {type: number, nullable: true, description: The measured rate over the uncorrected estimate.}
        bottleneck: {type: string, description: "The cause of the breakdown's largest term, or memory_capacity when the model does not fit."}
        verdict: {type: string, description: 'as_estimated, slow_setting, below_estimate, above_estimate, above_ceiling, throughput_dip or does_not_fit.'}
        concurrency: {type: integer, nullable: true, description: 'The requests that clients kept open. This and the fields down to cause are those of a serving benchmark.'}
        request_rate: {type: number, nullable: true, description: 'Arrivals a second, in place of concurrency.'}
        requests: {type: integer, nullable: true, description: Those that ended well.}
        measured_output_tps: {type: number, nullable: true}
        output_tps: {type: number, nullable: true, description: Output tokens a second over wall time.}
        measured_tpot_ms: {type: number, nullable: true}
        tpot_ms: {type: number, nullable: true, description: The mean time per output token after the first.}
        tpot_ms_low: {type: number, nullable: true, description: The low end of its 80% interval.}
        tpot_ms_high: {type: number, nullable: true, description: The high end of that interval.}
        measured_ttft_median_ms: {type: number, nullable: true}
        ttft_median_ms: {type: number, nullable: true, description: 'The time to the first token, queueing included.'}
        measured_ttft_p99_ms: {type: number, nullable: true}
        ttft_p99_ms: {type: number, nullable: true, description: Its 99th percentile.}
        measured_running_batch: {type: number, nullable: true, description: The output rate times the time per token.}
        running_batch: {type: number, nullable: true, description: The mean requests that run.}
        cause: {type: string, description: 'Why a server is below its estimate: queueing, full_cache, prompt_stalls, slow_steps or slow_prompts. Otherwise empty.'}
        better_setting: {type: string, description: 'Flags of llama.cpp that would be much faster on the same hardware, such as -ngl 99. Otherwise empty.'}
        better_decode_tps: {type: number, nullable: true, description: The estimate with better_setting.}
        better_prefill_tps: {type: number, nullable: true, description: The estimate of prompt tokens a second with better_setting.}
    Health:
      description: The server is up.
      type: object
      required: [status]
      properties:
        status: {type: string, example: ok}

paths:
  /v1/estimate:
    get:
      operationId: getEstimate
      tags: [estimates]
      summary: Estimate tokens per second
      description: >-
        With no hardware named, the estimate is for this host, from its calibration. It waits for a first calibration
        that is under way, and is a 409 when none is held or coming. A GET never starts a measurement.
      x-access: read
      parameters:
        # fields: query
        - &model_query {name: model, in: query, description: *model_is, schema: *model}
        - &parameters_b_query {name: parameters_b, in: query, description: *parameters_b_is, schema: *parameters_b}
        - &active_parameters_b_query {name: active_parameters_b, in: query, description: *active_parameters_b_is, schema: *active_parameters_b}
        - &quant_query {name: quant, in: query, description: *quant_is, schema: *quant}
        - &size_gib_query {name: size_gib, in: query, description: *size_gib_is, schema: *size_gib}
        - &quant_overrides_query {name: quant_overrides, in: query, description: *quant_overrides_is, schema: *quant_overrides}
        - &machine_query {name: machine, in: query, description: *machine_is, schema: *machine}
        - &profile_id_query {name: profile_id, in: query, description: *profile_id_is, schema: *profile_id}
        - &cpu_query {name: cpu, in: query, description: *cpu_is, schema: *cpu}
        - &sockets_query {name: sockets, in: query, description: *sockets_is, schema: *sockets}
        - &memory_type_query {name: memory_type, in: query, description: *memory_type_is, schema: *memory_type}
        - &memory_channels_query {name: memory_channels, in: query, description: *memory_channels_is, schema: *memory_channels}
        - &memory_gib_query {name: memory_gib, in: query, description: *memory_gib_is, schema: *memory_gib}
        - &gpu_query {name: gpu, in: query, description: *gpu_is, schema: *gpu}
        - &gpu_count_query {name: gpu_count, in: query, description: *gpu_count_is, schema: *gpu_count}
        - &interconnect_query {name: interconnect, in: query, description: *interconnect_is, schema: *interconnect}
        - &mig_profile_query {name: mig_profile, in: query, description: *mig_profile_is, schema: *mig_profile}
        - &mps_clients_query {name: mps_clients, in: query, description: *mps_clients_is, schema: *mps_clients}
        - &nodes_query {name: nodes, in: query, description: *nodes_is, schema: *nodes}
        - &network_query {name: network, in: query, description: *network_is, schema: *network}
        - &cpu_bandwidth_gbps_query {name: cpu_bandwidth_gbps, in: query, description: *cpu_bandwidth_gbps_is, schema: *cpu_bandwidth_gbps}
        - &gpu_bandwidth_gbps_query {name: gpu_bandwidth_gbps, in: query, description: *gpu_bandwidth_gbps_is, schema: *gpu_bandwidth_gbps}
        - &gpu_memory_gib_query {name: gpu_memory_gib, in: query, description: *gpu_memory_gib_is, schema: *gpu_memory_gib}
        - &placement_query {name: placement, in: query, description: *placement_is, schema: *placement}
        - &gpu_layers_query {name: gpu_layers, in: query, description: *gpu_layers_is, schema: *gpu_layers}
        - &cpu_moe_layers_query {name: cpu_moe_layers, in: query, description: *cpu_moe_layers_is, schema: *cpu_moe_layers}
        - &devices_query {name: devices, in: query, description: *devices_is, schema: *devices}
        - &threads_query {name: threads, in: query, description: *threads_is, schema: *threads}
        - &numa_query {name: numa, in: query, description: *numa_is, schema: *numa}
        - &engine_query {name: engine, in: query, description: *engine_is, schema: *engine}
        - &backend_query {name: backend, in: query, description: *backend_is, schema: *backend}
        - &depth_query {name: depth, in: query, description: *depth_is, schema: *depth}
        - &context_query {name: context, in: query, description: *context_is, schema: *context}
        - &batch_query {name: batch, in: query, description: *batch_is, schema: *batch}
        - &kv_type_query {name: kv_type, in: query, description: *kv_type_is, schema: *kv_type}
        - &prompt_tokens_query {name: prompt_tokens, in: query, description: *prompt_tokens_is, schema: *prompt_tokens}
        - &prefill_depth_query {name: prefill_depth, in: query, description: *prefill_depth_is, schema: *prefill_depth}
        - &output_tokens_query {name: output_tokens, in: query, description: *output_tokens_is, schema: *output_tokens}
        - &tp_query {name: tp, in: query, description: *tp_is, schema: *tp}
        - &pp_query {name: pp, in: query, description: *pp_is, schema: *pp}
        - &ep_query {name: ep, in: query, description: *ep_is, schema: *ep}
        - &dp_query {name: dp, in: query, description: *dp_is, schema: *dp}
        - &speculation_query {name: speculation, in: query, description: *speculation_is, schema: *speculation}
        - &draft_model_query {name: draft_model, in: query, description: *draft_model_is, schema: *draft_model}
        - &draft_tokens_query {name: draft_tokens, in: query, description: *draft_tokens_is, schema: *draft_tokens}
        - &accept_length_query {name: accept_length, in: query, description: *accept_length_is, schema: *accept_length}
        - &memory_utilisation_query {name: memory_utilisation, in: query, description: *memory_utilisation_is, schema: *memory_utilisation}
        - &concurrency_query {name: concurrency, in: query, description: *concurrency_is, schema: *concurrency}
        - &request_rate_query {name: request_rate, in: query, description: *request_rate_is, schema: *request_rate}
        - &requests_query {name: requests, in: query, description: *requests_is, schema: *requests}
        - &shared_prefix_tokens_query {name: shared_prefix_tokens, in: query, description: *shared_prefix_tokens_is, schema: *shared_prefix_tokens}
        - &max_batched_tokens_query {name: max_batched_tokens, in: query, description: *max_batched_tokens_is, schema: *max_batched_tokens}
        - &max_sequences_query {name: max_sequences, in: query, description: *max_sequences_is, schema: *max_sequences}
        - &prefill_workers_query {name: prefill_workers, in: query, description: *prefill_workers_is, schema: *prefill_workers}
        - &prefill_tp_query {name: prefill_tp, in: query, description: *prefill_tp_is, schema: *prefill_tp}
        - &prefill_ep_query {name: prefill_ep, in: query, description: *prefill_ep_is, schema: *prefill_ep}
        - &prefill_dp_query {name: prefill_dp, in: query, description: *prefill_dp_is, schema: *prefill_dp}
        - &prefill_gpu_query {name: prefill_gpu, in: query, description: *prefill_gpu_is, schema: *prefill_gpu}
        - &decode_workers_query {name: decode_workers, in: query, description: *decode_workers_is, schema: *decode_workers}
        # end
      responses:
        '200':
          description: The estimate, also when the model does not fit.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Estimate'}
        default: {$ref: '#/components/responses/Problem'}
    post:
      operationId: postEstimate
      tags: [estimates]
      summary: Estimate tokens per second, from JSON
      x-access: read
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/EstimateRequest'}
      responses:
        '200':
          description: The estimate, also when the model does not fit.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Estimate'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/sweep:
    get:
      operationId: getSweep
      tags: [estimates]
      summary: Estimate every combination of some values
      description: >-
        Repeat a parameter (`batch=1&batch=8`) or list its values (`batch=1,8` or Grafana's `batch={1,8}`). In gpu,
        devices and quant_overrides a bare comma belongs to the value. The lists multiply to at most 20,000 rows.
      x-access: read
      x-heavy: true
      parameters:
        # fields: sweep query
        - {name: model, in: query, description: *model_is, schema: {type: array, items: *model}, example: [llama-3.1-8b]}
        - {name: parameters_b, in: query, description: *parameters_b_is, schema: {type: array, items: *parameters_b}}
        - {name: active_parameters_b, in: query, description: *active_parameters_b_is, schema: {type: array, items: *active_parameters_b}}
        - {name: quant, in: query, description: *quant_is, schema: {type: array, items: *quant}, example: [Q4_K_M]}
        - {name: size_gib, in: query, description: *size_gib_is, schema: {type: array, items: *size_gib}}
        - {name: quant_overrides, in: query, description: *quant_overrides_is, schema: {type: array, items: *quant_overrides}}
        - {name: machine, in: query, description: *machine_is, schema: {type: array, items: *machine}}
        - {name: profile_id, in: query, description: *profile_id_is, schema: {type: array, items: *profile_id}}
        - {name: cpu, in: query, description: *cpu_is, schema: {type: array, items: *cpu}}
        - {name: sockets, in: query, description: *sockets_is, schema: {type: array, items: *sockets}}
        - {name: memory_type, in: query, description: *memory_type_is, schema: {type: array, items: *memory_type}}
        - {name: memory_channels, in: query, description: *memory_channels_is, schema: {type: array, items: *memory_channels}}
        - {name: memory_gib, in: query, description: *memory_gib_is, schema: {type: array, items: *memory_gib}}
        - {name: gpu, in: query, description: *gpu_is, schema: {type: array, items: *gpu}, example: [RTX 3090, RTX 4090]}
        - {name: gpu_count, in: query, description: *gpu_count_is, schema: {type: array, items: *gpu_count}}
        - {name: interconnect, in: query, description: *interconnect_is, schema: {type: array, items: *interconnect}}
        - {name: mig_profile, in: query, description: *mig_profile_is, schema: {type: array, items: *mig_profile}}
        - {name: mps_clients, in: query, description: *mps_clients_is, schema: {type: array, items: *mps_clients}}
        - {name: nodes, in: query, description: *nodes_is, schema: {type: array, items: *nodes}}
        - {name: network, in: query, description: *network_is, schema: {type: array, items: *network}}
        - {name: cpu_bandwidth_gbps, in: query, description: *cpu_bandwidth_gbps_is, schema: {type: array, items: *cpu_bandwidth_gbps}}
        - {name: gpu_bandwidth_gbps, in: query, description: *gpu_bandwidth_gbps_is, schema: {type: array, items: *gpu_bandwidth_gbps}}
        - {name: gpu_memory_gib, in: query, description: *gpu_memory_gib_is, schema: {type: array, items: *gpu_memory_gib}}
        - {name: placement, in: query, description: *placement_is, schema: {type: array, items: *placement}}
        - {name: gpu_layers, in: query, description: *gpu_layers_is, schema: {type: array, items: *gpu_layers}}
        - {name: cpu_moe_layers, in: query, description: *cpu_moe_layers_is, schema: {type: array, items: *cpu_moe_layers}}
        - {name: devices, in: query, description: *devices_is, schema: {type: array, items: *devices}}
        - {name: threads, in: query, description: *threads_is, schema: {type: array, items: *threads}}
        - {name: numa, in: query, description: *numa_is, schema: {type: array, items: *numa}}
        - {name: engine, in: query, description: *engine_is, schema: {type: array, items: *engine}}
        - {name: backend, in: query, description: *backend_is, schema: {type: array, items: *backend}}
        - {name: depth, in: query, description: *depth_is, schema: {type: array, items: *depth}}
        - {name: context, in: query, description: *context_is, schema: {type: array, items: *context}}
        - {name: batch, in: query, description: *batch_is, schema: {type: array, items: *batch}, example: [1, 8]}
        - {name: kv_type, in: query, description: *kv_type_is, schema: {type: array, items: *kv_type}}
        - {name: prompt_tokens, in: query, description: *prompt_tokens_is, schema: {type: array, items: *prompt_tokens}}
        - {name: prefill_depth, in: query, description: *prefill_depth_is, schema: {type: array, items: *prefill_depth}}
        - {name: output_tokens, in: query, description: *output_tokens_is, schema: {type: array, items: *output_tokens}}
        - {name: tp, in: query, description: *tp_is, schema: {type: array, items: *tp}}
        - {name: pp, in: query, description: *pp_is, schema: {type: array, items: *pp}}
        - {name: ep, in: query, description: *ep_is, schema: {type: array, items: *ep}}
        - {name: dp, in: query, description: *dp_is, schema: {type: array, items: *dp}}
        - {name: speculation, in: query, description: *speculation_is, schema: {type: array, items: *speculation}}
        - {name: draft_model, in: query, description: *draft_model_is, schema: {type: array, items: *draft_model}}
        - {name: draft_tokens, in: query, description: *draft_tokens_is, schema: {type: array, items: *draft_tokens}}
        - {name: accept_length, in: query, description: *accept_length_is, schema: {type: array, items: *accept_length}}
        - {name: memory_utilisation, in: query, description: *memory_utilisation_is, schema: {type: array, items: *memory_utilisation}}
        - {name: concurrency, in: query, description: *concurrency_is, schema: {type: array, items: *concurrency}}
        - {name: request_rate, in: query, description: *request_rate_is, schema: {type: array, items: *request_rate}}
        - {name: requests, in: query, description: *requests_is, schema: {type: array, items: *requests}}
        - {name: shared_prefix_tokens, in: query, description: *shared_prefix_tokens_is, schema: {type: array, items: *shared_prefix_tokens}}
        - {name: max_batched_tokens, in: query, description: *max_batched_tokens_is, schema: {type: array, items: *max_batched_tokens}}
        - {name: max_sequences, in: query, description: *max_sequences_is, schema: {type: array, items: *max_sequences}}
        - {name: prefill_workers, in: query, description: *prefill_workers_is, schema: {type: array, items: *prefill_workers}}
        - {name: prefill_tp, in: query, description: *prefill_tp_is, schema: {type: array, items: *prefill_tp}}
        - {name: prefill_ep, in: query, description: *prefill_ep_is, schema: {type: array, items: *prefill_ep}}
        - {name: prefill_dp, in: query, description: *prefill_dp_is, schema: {type: array, items: *prefill_dp}}
        - {name: prefill_gpu, in: query, description: *prefill_gpu_is, schema: {type: array, items: *prefill_gpu}}
        - {name: decode_workers, in: query, description: *decode_workers_is, schema: {type: array, items: *decode_workers}}
        # end
      responses:
        '200':
          description: A row for each combination.
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/SweepRow'}}
            text/csv: {schema: {type: string}}
        default: {$ref: '#/components/responses/Problem'}
    post:
      operationId: postSweep
      tags: [estimates]
      summary: Estimate every combination of some values, from JSON
      x-access: read
      x-heavy: true
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/SweepRequest'}
      responses:
        '200':
          description: A row for each combination.
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/SweepRow'}}
            text/csv: {schema: {type: string}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/plan:
    get:
      operationId: getPlan
      tags: [estimates]
      summary: Find the cheapest system that meets a target, from a query
      description: For dashboards and links. It takes every field of the body but the lists and the workbook.
      x-access: read
      x-heavy: true
      parameters:
        - {name: model, in: query, schema: *model}
        - {name: parameters_b, in: query, schema: *parameters_b}
        - {name: active_parameters_b, in: query, schema: *active_parameters_b}
        - {name: quant, in: query, schema: *quant}
        - {name: size_gib, in: query, schema: *size_gib}
        - {name: quant_overrides, in: query, schema: *quant_overrides}
        - {name: context, in: query, schema: *plan_context}
        - {name: depth, in: query, schema: *plan_depth}
        - {name: prompt_tokens, in: query, schema: *plan_prompt_tokens}
        - {name: output_tokens, in: query, schema: *plan_output_tokens}
        - {name: kv_type, in: query, schema: *kv_type}
        - {name: batch, in: query, schema: *plan_batch}
        - {name: users, in: query, schema: *plan_users}
        - {name: request_rate, in: query, schema: *plan_request_rate}
        - {name: workload, in: query, schema: *plan_workload}
        - {name: objective, in: query, schema: *plan_objective}
        - {name: margin, in: query, schema: *plan_margin}
        - {name: latency_percentile, in: query, schema: *plan_latency_percentile}
        - {name: spare_replicas, in: query, schema: *plan_spare_replicas}
        - {name: min_tps_per_user, in: query, schema: *plan_min_tps_per_user}
        - {name: max_time_to_first_token_s, in: query, schema: *plan_max_time_to_first_token_s}
        - {name: budget, in: query, schema: *plan_budget}
        - {name: max_power_w, in: query, schema: *plan_max_power_w}
        - {name: gpu, in: query, schema: *plan_gpu}
        - {name: cpu, in: query, schema: *plan_cpu}
        - {name: engine, in: query, schema: *plan_engine}
        - {name: backend, in: query, schema: *backend}
        - {name: placement, in: query, schema: *plan_placement}
        - {name: network, in: query, schema: *network}
        - {name: gpus_per_node, in: query, schema: *plan_gpus_per_node}
        - {name: consumer_gpus, in: query, schema: *plan_consumer_gpus}
        - {name: speculation, in: query, schema: *plan_speculation}
        - {name: max_gpus, in: query, schema: *plan_max_gpus}
        - {name: limit, in: query, schema: *plan_limit}
        - {name: prices_csv, in: query, schema: *prices_csv}
        - {name: price_column, in: query, schema: *price_column}
        - {name: price_currency, in: query, schema: *price_currency}
        - {name: list_prices, in: query, schema: *plan_list_prices}
        - {name: currency, in: query, schema: *plan_currency}
        - {name: exchange_rate, in: query, schema: *plan_exchange_rate}
        - {name: electricity_per_kwh, in: query, schema: *plan_electricity_per_kwh}
        - {name: amortisation_years, in: query, schema: *plan_amortisation_years}
        - {name: utilisation, in: query, schema: *plan_utilisation}
        - {name: pue, in: query, schema: *plan_pue}
        - {name: idle_power_share, in: query, schema: *plan_idle_power_share}
        - {name: hosting_per_kw_month, in: query, schema: *plan_hosting_per_kw_month}
        - {name: support_share, in: query, schema: *plan_support_share}
        - {name: csv_layout, in: query, schema: *plan_csv_layout}
      responses:
        '200':
          description: The ranked options, and why the near misses lost.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Plan'}
            text/csv: {schema: {type: string}}
        default: {$ref: '#/components/responses/Problem'}
    post:
      operationId: plan
      tags: [estimates]
      summary: Find the cheapest system that meets a target
      description: >-
        Searches the systems that can be bought or rented, with their engines and layouts, or judges the buyer's own
        candidates.
      x-access: read
      x-heavy: true
      x-max-body-bytes: 3145728
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/PlanRequest'}
      responses:
        '200':
          description: The ranked options, and why the near misses lost.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Plan'}
            text/csv: {schema: {type: string}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/diagnosis:
    post:
      operationId: diagnose
      tags: [estimates]
      summary: Set a benchmark beside the estimate
      description: >-
        The query describes the run. What it leaves out is taken from the benchmark's output.
      x-access: read
      x-heavy: true
      x-max-body-bytes: 4194304
      x-csv-rows: [rows]
      parameters:
        # fields: query again
        - *model_query
        - *parameters_b_query
        - *active_parameters_b_query
        - {name: quant, in: query, description: *quant_is, schema: {type: string, maxLength: 200, description: *quant_is}}
        - *size_gib_query
        - *quant_overrides_query
        - *machine_query
        - *profile_id_query
        - *cpu_query
        - *sockets_query
        - *memory_type_query
        - *memory_channels_query
        - *memory_gib_query
        - *gpu_query
        - *gpu_count_query
        - *interconnect_query
        - *mig_profile_query
        - *mps_clients_query
        - *nodes_query
        - *network_query
        - *cpu_bandwidth_gbps_query
        - *gpu_bandwidth_gbps_query
        - *gpu_memory_gib_query
        - *placement_query
        - *gpu_layers_query
        - *cpu_moe_layers_query
        - *devices_query
        - *threads_query
        - *numa_query
        - *engine_query
        - *backend_query
        - {name: depth, in: query, description: *depth_is, schema: {type: integer, minimum: 0, maximum: 16777216, description: *depth_is}}
        - *context_query
        - *batch_query
        - *kv_type_query
        - *prompt_tokens_query
        - *prefill_depth_query
        - *output_tokens_query
        - *tp_query
        - *pp_query
        - *ep_query
        - *dp_query
        - *speculation_query
        - *draft_model_query
        - *draft_tokens_query
        - *accept_length_query
        - *memory_utilisation_query
        - *concurrency_query
        - *request_rate_query
        - *requests_query
        - *shared_prefix_tokens_query
        - *max_batched_tokens_query
        - *max_sequences_query
        - *prefill_workers_query
        - *prefill_tp_query
        - *prefill_ep_query
        - *prefill_dp_query
        - *prefill_gpu_query
        - *decode_workers_query
        # end
        - {name: save, in: query, x-access: store, schema: {type: boolean}, description: 'Save the run against the machine, to correct its later estimates.'}
      requestBody:
        description: The output of llama-bench (Markdown, CSV or JSON), llama-sweep-bench, llama-batched-bench, vllm bench serve or SGLang's bench_serving.
        required: true
        content:
          text/markdown:
            schema: {type: string}
            example: |
              ggml_cuda_init: found 1 CUDA devices:
                Device 0: NVIDIA GeForce RTX 4090, compute capability 8.9, VMM: yes
              | model         |     size | params | backend | ngl |  test |          t/s |
              | ------------- | -------: | -----: | ------- | --: | ----: | -----------: |
              | llama 8B Q8_0 | 7.95 GiB | 8.03 B | CUDA    |  16 | tg128 | 14.00 ± 0.05 |
              | llama 8B Q8_0 | 7.95 GiB | 8.03 B | CUDA    |  99 | tg128 | 98.00 ± 0.20 |
          application/octet-stream:
            schema: {type: string, format: binary}
      responses:
        '200':
          description: Each row beside its estimate, and the findings.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Diagnosis'}
            text/csv: {schema: {type: string}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/recognition:
    post:
      operationId: recognise
      tags: [catalog]
      summary: Tell what a paste or a file is
      description: Reads it as the route for its kind would, and stores nothing. Text may be 8 MiB.
      x-access: read
      x-heavy: true
      x-max-body-bytes: 134217728
      parameters:
        - {name: gpu, in: query, schema: *gpu, description: "The model of a machine's GPUs, where the paste does not name it."}
        - {name: cpu, in: query, schema: *cpu, description: 'The model of its CPU, likewise.'}
      requestBody:
        description: Anything that POST /v1/diagnosis, /v1/machines or /v1/models takes.
        required: true
        content:
          application/octet-stream:
            schema: {type: string, format: binary}
      responses:
        '200':
          description: Its kind, what it says and what it leaves open.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Recognition'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/replay:
    post:
      operationId: replay
      tags: [estimates]
      summary: Replay a trace of requests on a deployment
      description: >-
        The query describes the deployment, and the trace takes the place of the load and the lengths. As a job it
        is answered once the trace has been read. Four replays run at a time.
      x-access: read
      x-heavy: true
      x-max-body-bytes: 536870912
      x-csv-rows: [minutes]
      parameters:
        # fields: query again
        - *model_query
        - *parameters_b_query
        - *active_parameters_b_query
        - {name: quant, in: query, description: *quant_is, schema: {type: string, maxLength: 200, description: *quant_is}}
        - *size_gib_query
        - *quant_overrides_query
        - *machine_query
        - *profile_id_query
        - *cpu_query
        - *sockets_query
        - *memory_type_query
        - *memory_channels_query
        - *memory_gib_query
        - *gpu_query
        - *gpu_count_query
        - *interconnect_query
        - *mig_profile_query
        - *mps_clients_query
        - *nodes_query
        - *network_query
        - *cpu_bandwidth_gbps_query
        - *gpu_bandwidth_gbps_query
        - *gpu_memory_gib_query
        - *placement_query
        - *gpu_layers_query
        - *cpu_moe_layers_query
        - *devices_query
        - *threads_query
        - *numa_query
        - *engine_query
        - *backend_query
        - {name: depth, in: query, description: *depth_is, schema: {type: integer, minimum: 0, maximum: 16777216, description: *depth_is}}
        - *context_query
        - *batch_query
        - *kv_type_query
        - *prompt_tokens_query
        - *prefill_depth_query
        - *output_tokens_query
        - *tp_query
        - *pp_query
        - *ep_query
        - *dp_query
        - *speculation_query
        - *draft_model_query
        - *draft_tokens_query
        - *accept_length_query
        - *memory_utilisation_query
        - *concurrency_query
        - *request_rate_query
        - *requests_query
        - *shared_prefix_tokens_query
        - *max_batched_tokens_query
        - *max_sequences_query
        - *prefill_workers_query
        - *prefill_tp_query
        - *prefill_ep_query
        - *prefill_dp_query
        - *prefill_gpu_query
        - *decode_workers_query
        # end
        - {name: scale, in: query, schema: {type: number, minimum: 0.000001, maximum: 1000000},
          description: 'Requests arrive so many times as fast as in the trace. Default: 1.'}
        - {name: time_unit, in: query, schema: {type: string, maxLength: 200},
          description: 'That of times which are plain numbers: s, ms, us or ns. Default: from their name or size, and else s.'}
        - {$ref: '#/components/parameters/Prefer'}
      requestBody:
        description: Up to 2,000,000 arrival times with prompt and output lengths, as CSV or JSON lines, plain or packed by gzip.
        required: true
        content:
          application/octet-stream:
            schema: {type: string, format: binary}
      responses:
        '200':
          description: The figures under load, overall and by minute.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Replay'}
            text/csv: {schema: {type: string}}
        '202': {$ref: '#/components/responses/Accepted'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/prices:
    post:
      operationId: readPrices
      tags: [estimates]
      summary: Show how a supplier's price sheet is understood
      description: Reads the sheet as a plan would, and stores nothing.
      x-access: read
      x-heavy: true
      x-max-body-bytes: 3145728
      x-csv-rows: [rows]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/PriceSheetRequest'}
      responses:
        '200':
          description: Each row, with its part and unit price or the reason why it is left out.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/PriceSheet'}
            text/csv: {schema: {type: string}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/recommendations:
    get:
      operationId: getRecommendations
      tags: [estimates]
      summary: List the models that run well on a machine
      description: With no hardware named, the machine is this host, as in an estimate.
      x-access: read
      x-heavy: true
      parameters:
        - *machine_query
        - *profile_id_query
        - *cpu_query
        - *sockets_query
        - *memory_type_query
        - *memory_channels_query
        - *gpu_query
        - *gpu_count_query
        - *interconnect_query
        - *mig_profile_query
        - *mps_clients_query
        - *nodes_query
        - *network_query
        - *cpu_bandwidth_gbps_query
        - *gpu_bandwidth_gbps_query
        - *gpu_memory_gib_query
        - *kv_type_query
        - {name: memory_gib, in: query, schema: *memory_gib, description: "Host memory. Default: the machine's, or 32 GiB a channel of a named CPU."}
        - {name: engine, in: query, schema: *engine, description: 'Default: llama.cpp, and before it vllm on datacenter GPUs.'}
        - {name: context, in: query, schema: *context, description: 'Tokens that must fit. Models trained for fewer are left out. Default: 4096, or as many as a model was trained for.'}
        - {name: min_tps, in: query, schema: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1000000000}, description: 'The least decode_tps, with a full context. Default: 10.'}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000}, description: 'The most rows. Default: all.'}
      responses:
        '200':
          description: A row a model of the catalog, the larger and newer first.
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/Recommendation'}}
            text/csv: {schema: {type: string}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/topology:
    get:
      operationId: getTopology
      tags: [measurements]
      summary: Describe this host
      description: >-
        Sockets, caches, NUMA nodes, DIMMs, the PCIe tree, GPUs and NICs, what this process may use of them, and
        findings about the wiring.
      x-access: read
      responses:
        '200':
          description: The topology.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Topology'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/bandwidth:
    post:
      operationId: measureBandwidth
      tags: [measurements]
      summary: Measure memory bandwidth
      description: >-
        A working set larger than the free memory is refused before anything is allocated. A client that disconnects
        stops its measurement.
      x-access: measure
      parameters:
        - {$ref: '#/components/parameters/Prefer'}
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/BandwidthRequest'}
      responses:
        '200':
          description: The result, which is also stored.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/BandwidthResult'}
        '202': {$ref: '#/components/responses/Accepted'}
        default: {$ref: '#/components/responses/Problem'}
    get:
      operationId: listBandwidth
      tags: [measurements]
      summary: List stored bandwidth results
      x-access: read
      x-heavy: true
      parameters:
        - &from {name: from, in: query, description: 'Epoch milliseconds, an ISO 8601 time or a date.', schema: {type: string, maxLength: 40, example: '2026-01-31T12:00:00Z'}}
        - &to {name: to, in: query, description: 'Like from, and inclusive.', schema: {type: string, maxLength: 40}}
        - {name: kernel, in: query, description: Only these kernels., schema: &names {type: array, maxItems: 100, items: {type: string, maxLength: 200}}}
        - &device {name: device, in: query, description: Only these devices., schema: *names}
        - &source {name: source, in: query, description: 'Only results from request, sweep, calibration or scheduled runs.', schema: *names}
        - &quiet {name: quiet, in: query, description: Leave out noisy results., schema: {type: boolean}}
        - &limit {name: limit, in: query, description: 'Keep the newest so many. Default: 1000.', schema: {type: integer, minimum: 1, maximum: 20000}}
      responses:
        '200':
          description: Oldest first.
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/BandwidthResult'}}
            text/csv: {schema: {type: string}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/bandwidth/sweep:
    post:
      operationId: sweepBandwidth
      tags: [measurements]
      summary: Measure bandwidth by threads, size, L3 domain or NUMA node
      x-access: measure
      x-csv-rows: [rows]
      parameters:
        - {$ref: '#/components/parameters/Prefer'}
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/BandwidthSweepRequest'}
      responses:
        '200':
          description: The sweep.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/BandwidthSweep'}
            text/csv: {schema: {type: string}}
        '202': {$ref: '#/components/responses/Accepted'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/gemv:
    post:
      operationId: measureGEMV
      tags: [measurements]
      summary: Measure a matrix-vector product
      description: >-
        The output is checked against a reference kernel. A wrong kernel yields an error, never a rate.
      x-access: measure
      parameters:
        - {$ref: '#/components/parameters/Prefer'}
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/GEMVRequest'}
      responses:
        '200':
          description: The result, which is also stored.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/GEMVResult'}
        '202': {$ref: '#/components/responses/Accepted'}
        default: {$ref: '#/components/responses/Problem'}
    get:
      operationId: listGEMV
      tags: [measurements]
      summary: List stored GEMV results
      x-access: read
      x-heavy: true
      parameters:
        - *from
        - *to
        - {name: format, in: query, description: Only these formats., schema: *names}
        - *device
        - *source
        - *quiet
        - *limit
      responses:
        '200':
          description: Oldest first.
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/GEMVResult'}}
            text/csv: {schema: {type: string}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/gemv/sweep:
    post:
      operationId: sweepGEMV
      tags: [measurements]
      summary: Measure GEMV by batch or format
      x-access: measure
      x-csv-rows: [rows]
      parameters:
        - {$ref: '#/components/parameters/Prefer'}
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/GEMVSweepRequest'}
      responses:
        '200':
          description: The sweep.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/GEMVSweep'}
            text/csv: {schema: {type: string}}
        '202': {$ref: '#/components/responses/Accepted'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/decode:
    post:
      operationId: measureDecode
      tags: [measurements]
      summary: Measure a model's decode step, with random weights
      description: >-
        Runs the operations that an estimate prices on this host's CPU or on one of its GPUs, and downloads nothing. Of a model that is too large, some layers run.
        The output is checked against a reference. A wrong kernel yields an error, never a rate.
      x-access: measure
      parameters:
        - {$ref: '#/components/parameters/Prefer'}
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/DecodeRequest'}
      responses:
        '200':
          description: The result, which is also stored.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/DecodeResult'}
        '202': {$ref: '#/components/responses/Accepted'}
        default: {$ref: '#/components/responses/Problem'}
    get:
      operationId: listDecode
      tags: [measurements]
      summary: List stored decode results
      x-access: read
      x-heavy: true
      parameters:
        - *from
        - *to
        - {name: model, in: query, description: Only these models., schema: *names}
        - *device
        - *quiet
        - *limit
      responses:
        '200':
          description: Oldest first.
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/DecodeResult'}}
            text/csv: {schema: {type: string}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/soak:
    post:
      operationId: soak
      tags: [measurements]
      summary: Measure bandwidth over minutes
      description: >-
        Finds the dips and the decay of DIMMs that throttle from heat.
      x-access: measure
      x-csv-rows: [series]
      parameters:
        - {$ref: '#/components/parameters/Prefer'}
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/SoakRequest'}
      responses:
        '200':
          description: The series and its findings.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Soak'}
            text/csv: {schema: {type: string}}
        '202': {$ref: '#/components/responses/Accepted'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/links:
    post:
      operationId: measureLinks
      tags: [measurements]
      summary: Measure copies to, from and among GPUs
      description: >-
        Every copy is verified. A pair that fails, hangs or corrupts data says so in its row.
      x-access: measure
      x-csv-rows: [pairs]
      parameters:
        - {$ref: '#/components/parameters/Prefer'}
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/LinksRequest'}
      responses:
        '200':
          description: The links.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Links'}
            text/csv: {schema: {type: string}}
        '202': {$ref: '#/components/responses/Accepted'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/selftest:
    post:
      operationId: selftest
      tags: [measurements]
      summary: Check and time every kernel on every device
      x-access: measure
      x-csv-rows: [rows]
      parameters:
        - {$ref: '#/components/parameters/Prefer'}
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/SelftestRequest'}
      responses:
        '200':
          description: A row for each kernel.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Selftest'}
            text/csv: {schema: {type: string}}
        '202': {$ref: '#/components/responses/Accepted'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/calibration:
    post:
      operationId: calibrate
      tags: [measurements]
      summary: Measure all that estimates need
      description: >-
        Saves the machine `local`.
      x-access: measure
      parameters:
        - {$ref: '#/components/parameters/Prefer'}
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CalibrationRequest'}
      responses:
        '200':
          description: What was measured.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Calibration'}
        '202': {$ref: '#/components/responses/Accepted'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/jobs:
    get:
      operationId: listJobs
      tags: [measurements]
      summary: List the running and recent jobs
      description: The calibration at start-up and the scheduled ones are among them.
      x-access: read
      responses:
        '200':
          description: Newest first, and without their results.
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/Job'}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/jobs/{id}:
    get:
      operationId: getJob
      tags: [measurements]
      summary: Poll a job
      x-access: read
      parameters:
        - &job {name: id, in: path, required: true, schema: {type: string}}
      responses:
        '200':
          description: Its progress, and its result or error once it has ended.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Job'}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: cancelJob
      tags: [measurements]
      summary: Cancel a job
      description: A replay's job takes only the access that started it, which is `read`.
      x-access: measure
      parameters:
        - *job
      responses:
        '200':
          description: The job, once it has stopped and freed its memory.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Job'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/models:
    get:
      operationId: listModels
      tags: [catalog]
      summary: List the saved and built-in models
      x-access: read
      responses:
        '200':
          description: The saved ones first.
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/Model'}}
            text/csv: {schema: {type: string}}
        default: {$ref: '#/components/responses/Problem'}
    post:
      operationId: addModel
      tags: [catalog]
      summary: Save a model
      description: >-
        It replaces a saved model of the same name. The server reads no path and fetches no URL.
      x-access: store
      x-heavy: true
      x-max-body-bytes: 134217728
      parameters:
        - &new_name {name: name, in: query, required: true, description: The name to save it under., schema: {type: string, maxLength: 200}}
      requestBody:
        description: A config.json, or the head of a GGUF file. For shards, their heads one after another.
        required: true
        content:
          application/octet-stream:
            schema: {type: string, format: binary}
      responses:
        '200':
          description: The model as it was understood.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Model'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/models/{name}:
    delete:
      operationId: deleteModel
      tags: [catalog]
      summary: Delete a saved model
      x-access: store
      parameters:
        - &name {name: name, in: path, required: true, schema: {type: string}}
      responses:
        '204': {description: It is deleted.}
        default: {$ref: '#/components/responses/Problem'}
  /v1/machines:
    get:
      operationId: listMachines
      tags: [catalog]
      summary: List the saved machines
      x-access: read
      responses:
        '200':
          description: By name.
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/MachineRow'}}
            text/csv: {schema: {type: string}}
        default: {$ref: '#/components/responses/Problem'}
    post:
      operationId: importMachine
      tags: [catalog]
      summary: Save a machine
      description: >-
        Pastes under one name add up to one machine. An exported profile replaces what the name held.
      x-access: store
      x-heavy: true
      x-max-body-bytes: 8388608
      parameters:
        - *new_name
      requestBody:
        description: An exported profile, or the output of nvidia-smi, rocm-smi, amd-smi, dmidecode, lscpu, numactl, lstopo, p2pBandwidthLatencyTest or all_reduce_perf.
        required: true
        content:
          application/octet-stream:
            schema: {type: string, format: binary}
      responses:
        '200':
          description: The machine with all that is known of it.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Machine'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/machines/{name}:
    get:
      operationId: getMachine
      tags: [catalog]
      summary: Describe a saved machine
      x-access: read
      parameters:
        - *name
      responses:
        '200':
          description: The machine.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Machine'}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: deleteMachine
      tags: [catalog]
      summary: Delete a saved machine and its earlier profiles
      x-access: store
      parameters:
        - *name
      responses:
        '204': {description: It is deleted.}
        default: {$ref: '#/components/responses/Problem'}
  /v1/machines/{name}/profile:
    get:
      operationId: exportMachine
      tags: [catalog]
      summary: Export a saved machine
      x-access: read
      parameters:
        - *name
      responses:
        '200':
          description: A profile that any later release imports.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Profile'}
        default: {$ref: '#/components/responses/Problem'}
  /v1/hardware/cpus:
    get:
      operationId: listCPUs
      tags: [catalog]
      summary: List the CPU datasheets
      x-access: read
      responses:
        '200':
          description: Each with its source.
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/CatalogCPU'}}
            text/csv: {schema: {type: string}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/hardware/gpus:
    get:
      operationId: listGPUs
      tags: [catalog]
      summary: List the GPU datasheets
      x-access: read
      responses:
        '200':
          description: Each with its source.
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/CatalogGPU'}}
            text/csv: {schema: {type: string}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/systems:
    get:
      operationId: listSystems
      tags: [catalog]
      summary: List the servers and cloud instances that a plan chooses from
      x-access: read
      responses:
        '200':
          description: Each with its price and what that rests on.
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/System'}}
            text/csv: {schema: {type: string}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/engines:
    get:
      operationId: listEngines
      tags: [catalog]
      summary: List the engines and what each runs
      x-access: read
      responses:
        '200':
          description: The engines.
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/Engine'}}
            text/csv: {schema: {type: string}}
        default: {$ref: '#/components/responses/Problem'}
  /v1/version:
    get:
      operationId: getVersion
      tags: [service]
      summary: Name the build
      x-access: read
      responses:
        '200':
          description: The build.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Version'}
        default: {$ref: '#/components/responses/Problem'}
  /healthz:
    get:
      operationId: getHealth
      tags: [service]
      summary: Check that the server is up
      x-access: public
      security: []
      responses:
        '200':
          description: It is.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Health'}
        default: {$ref: '#/components/responses/Problem'}
  /metrics:
    get:
      operationId: getMetrics
      tags: [pages]
      summary: Prometheus metrics
      x-access: read
      responses:
        '200':
          description: The latest rates, their age, findings, temperatures and request times.
          content:
            text/plain: {schema: {type: string}}
        default: {$ref: '#/components/responses/Problem'}
  /openapi.yaml:
    get:
      operationId: getContract
      tags: [pages]
      summary: This contract
      x-access: public
      security: []
      responses:
        '200':
          description: The contract.
          content:
            application/yaml: {schema: {type: string}}
        default: {$ref: '#/components/responses/Problem'}
  /docs:
    get:
      operationId: getDocs
      tags: [pages]
      summary: This contract as a page
      x-access: public
      security: []
      responses:
        '200':
          description: The page.
          content:
            text/html: {schema: {type: string}}
        default: {$ref: '#/components/responses/Problem'}
  /:
    get:
      operationId: getPage
      tags: [pages]
      summary: The web page
      x-access: public
      security: []
      responses:
        '200':
          description: The page.
          content:
            text/html: {schema: {type: string}}
        default: {$ref: '#/components/responses/Problem'}
  /assets/{file}:
    get:
      operationId: getAsset
      tags: [pages]
      summary: A script, style sheet or image of those pages
      x-access: public
      security: []
      parameters:
        - {name: file, in: path, required: true, schema: {type: string}}
      responses:
        '200':
          description: The file.
          content:
            '*/*': {schema: {type: string}}
        default: {$ref: '#/components/responses/Problem'}
  /grafana:
    get:
      operationId: grafanaTest
      tags: [grafana]
      summary: The data source's connection test
      x-access: read
      responses:
        '200':
          description: It works.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Health'}
        default: {$ref: '#/components/responses/Problem'}
  /grafana/metrics:
    post:
      operationId: grafanaMetrics
      tags: [grafana]
      summary: List the targets and their payload fields
      x-access: read
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object}
      responses:
        '200':
          description: bandwidth, gemv, estimate, sweep and topology.
          content:
            application/json:
              schema: &objects {type: array, items: {type: object}}
        default: {$ref: '#/components/responses/Problem'}
  /grafana/metric-payload-options:
    post:
      operationId: grafanaPayloadOptions
      tags: [grafana]
      summary: List a payload field's values
      x-access: read
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, example: {metric: sweep, name: gpu}}
      responses:
        '200':
          description: Rows of value and label.
          content:
            application/json:
              schema: *objects
        default: {$ref: '#/components/responses/Problem'}
  /grafana/query:
    post:
      operationId: grafanaQuery
      tags: [grafana]
      summary: Answer a panel's targets
      x-access: read
      x-heavy: true
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, example: {targets: [{target: sweep, payload: {model: llama-3.1-8b, gpu: RTX 3090, batch: '(1|8)'}}]}}
      responses:
        '200':
          description: Series for history, and tables for the rest.
          content:
            application/json:
              schema: *objects
        default: {$ref: '#/components/responses/Problem'}
  /grafana/variable:
    post:
      operationId: grafanaVariable
      tags: [grafana]
      summary: List a variable's values
      x-access: read
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, example: {payload: {target: models}}}
      responses:
        '200':
          description: Rows of __text and __value.
          content:
            application/json:
              schema: *objects
        default: {$ref: '#/components/responses/Problem'}
  /grafana/tag-keys:
    post:
      operationId: grafanaTagKeys
      tags: [grafana]
      summary: List the keys of ad hoc filters
      x-access: read
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object}
      responses:
        '200':
          description: Rows of type and text.
          content:
            application/json:
              schema: *objects
        default: {$ref: '#/components/responses/Problem'}
  /grafana/tag-values:
    post:
      operationId: grafanaTagValues
      tags: [grafana]
      summary: List the values of one such key
      x-access: read
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, example: {key: kernel}}
      responses:
        '200':
          description: Rows of text.
          content:
            application/json:
              schema: *objects
        default: {$ref: '#/components/responses/Problem'}
