--- What the sandbox's timers and the node's schedules must agree on about game time.
return {
  --- Game time is a count of ticks divided by their rate, so a sum of such times is off in its last bits.
  --- A deadline that is no more than this far ahead counts as due, or it would wait a whole tick more.
  SLACK_S = 1e-9,
}
