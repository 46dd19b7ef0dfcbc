package measure

// Codes of the findings and warnings that this package adds.
const (
	codeHostBusy      = "host_busy"
	codeFewerThreads  = "fewer_threads_suffice"
	codeUnevenDomains = "uneven_l3_domains"
	codeUnevenNodes   = "uneven_numa_nodes"
	codeComputeBound  = "compute_bound"
	codeDips          = "bandwidth_dips"
	codeDecay         = "bandwidth_decay"
	codeHotDIMMs      = "hot_dimms"
	codeShortSoak     = "soak_too_short"
	codeGPUFailed     = "gpu_failed"
	codeKernelFailed  = "kernel_failed"
	codeEngineFailed  = "llama_bench_failed"
	codeGPUInUse      = "gpu_in_use"
	codeBrokenPair    = "peer_link_broken"
)
