-- For wrk: posts each line of a file in turn, and prints the figures as one line of JSON.
local requests, turn = {}, 0

function init(args)
  for body in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, { ["Content-Type"] = "application/json" }, body)
  end
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end

function done(summary, latency)
  local e = summary.errors
  print(string.format('{"p50_us": %d, "p99_us": %d, "rate": %.0f, "errors": %d}',
    latency:percentile(50), latency:percentile(99), summary.requests / summary.duration * 1e6,
    e.connect + e.read + e.write + e.status + e.timeout))
end
