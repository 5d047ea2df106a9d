--- Speech from espeak-ng between real processes: how like the original it arrives, and how late.
local call = require "spec.support.call"
local report = require "spec.bench.report"
local rig = require "spec.bench.rig"
local speech = require "spec.support.speech"

return {
  name = "speech",
  help = "its likeness and delay over one bad link, and over two",
  run = function(_, _, options)
    for links = 1, options.tiny and 1 or 2 do
      local run = rig.scene(
        function(scene) return call.run(scene, links, options.tiny and "Red signal" or speech.TEXT) end
      )
      local likeness, mean_s, longest_s = speech.compare(run.spoken, run.heard, 0, 0.5)
      report.add(
        ("Speech over %s"):format(links == 1 and "one bad link" or "two bad links"),
        "likeness %.2f | | | at worst %.0f ms added to the one-way delay, and %.0f ms on average, for a target of 120",
        likeness,
        longest_s * 1000 - links * call.ONE_WAY_MS,
        mean_s * 1000 - links * call.ONE_WAY_MS
      )
    end
  end,
}
