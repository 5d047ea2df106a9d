local inline = require "spec.support.inline"
local loss = require "spec.support.loss"

local function serve(tick, options)
  local server = inline.serve({
    schema = [[entity Dot { x: float(-9999..9999, 0.01) stream(30), heading: float(0..360, 1) angle stream(30)
      tag: string(4) }]],
    server = ('local dot = mw.entity("Dot"):spawn({}, 1); mw.on("tick", function(dt) %s end)'):format(tick or ""),
  }, options)
  local ada = server:join "Ada"
  return server, ada, ada:entity("Dot", 1)
end

--- What the client draws in each of its updates, for a while.
local function draw(server, ada, field, seconds)
  local values, dot = {}, ada:entity("Dot", 1)
  server:each_step(function() values[#values + 1] = ada:smooth(dot, field) end)
  server:advance(seconds)
  return values
end

describe("mw.smooth", function()
  it("turns an angle the short way", function()
    local server, ada = serve()
    server:entity("Dot", 1).heading = 350
    draw(server, ada, "heading", 1)
    server:entity("Dot", 1).heading = 10
    local between = 0
    for _, heading in ipairs(draw(server, ada, "heading", 1)) do
      assert.is_true(heading >= 350 and heading < 360 or heading >= 0 and heading <= 10, heading)
      between = between + (heading % 10 > 0 and 1 or 0)
    end
    assert.is_true(between > 3)
  end)

  it("does not glide across a teleport, even if its first news is lost", function()
    local _ <close> = loss.expect(0.2)
    local server, ada = serve("mw.add(dot, 'x', 0.01)", { latency = 0.075, jitter = 0.02, loss = 0.2 })
    draw(server, ada, "x", 1)
    for place = 1, 20 do
      server:eval("m", ('local dot = mw.entity("Dot"):get(1); dot.x = %d; mw.teleport(dot)'):format(place * 100))
      local values = draw(server, ada, "x", 3)
      for _, x in ipairs(values) do
        assert.is_true(x % 100 < 2, x)
      end
      assert.equal(place, values[#values] // 100)
    end
  end)

  it("runs further behind when there is jitter, and so stays steady", function()
    local function measure(jitter)
      local server, ada = serve("mw.add(dot, 'x', 30 * dt)", { latency = 0.1, jitter = jitter })
      draw(server, ada, "x", 5)
      local values, stalls = draw(server, ada, "x", 10), 0
      for index = 2, #values do
        assert.is_true(values[index] >= values[index - 1])
        stalls = stalls + (values[index] == values[index - 1] and 1 or 0)
      end
      local least_delay_s = 0.1 - jitter
      return (server:entity("Dot", 1).x - values[#values]) / 30 - least_delay_s, stalls / #values
    end
    local calm_s, calm_stalls = measure(0)
    local rough_s, rough_stalls = measure(0.06)
    assert.near(2 / 30 + 0.02, calm_s, 0.035)
    assert.is_true(rough_s > calm_s + 0.05, rough_s)
    assert.is_true(calm_stalls == 0 and rough_stalls < 0.02, rough_stalls)
  end)

  it("refuses a field that has no values in between", function()
    local _, ada, dot = serve()
    assert.matches('needs a number or a vector, and "tag" is neither', inline.error_of(ada.smooth, ada, dot, "tag"))
    assert.matches('has no field named "y"', inline.error_of(ada.smooth, ada, dot, "y"))
  end)
end)

describe("an angle", function()
  it("wraps round its range", function()
    local server = serve()
    local dot = server:entity("Dot", 1)
    for given, read in pairs { [360] = 0, [359.7] = 0, [-1] = 359, [725] = 5, [-0.2] = 0 } do
      dot.heading = given
      assert.equal(read, dot.heading)
    end
  end)
end)

describe("the schema", function()
  for schema, problem in pairs {
    ["entity A { a: float angle }"] = '"angle" needs a float whose range is one turn',
    ["entity A { a: int(0..359) angle }"] = '"angle" needs a float',
    ["entity A { a: float(0..1) angle clamp }"] = 'cannot have "clamp" too',
    ["hold h predicted by anyone"] = "only a request or an input can be predicted",
    ["event e predicted"] = '"predicted" means nothing on an event',
    ["input i predicted by anyone rate(5/s)"] = 'so it takes no "rate"',
  } do
    it(
      "refuses " .. schema,
      function() assert.matches(problem, inline.error_of(inline.serve, { schema = schema }), 1, true) end
    )
  end
end)
