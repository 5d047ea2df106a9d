--- The limits on the control message `errors`. A client keeps to them, and a server enforces them.
return {
  MAX_REPORTS = 8, -- in one message
  MAX_TEXT_BYTES = 2000,
  MAX_CALLBACK_BYTES = 100,
  MAX_COUNT = 1000000,
  MESSAGES_PER_S = 1,
  MESSAGE_BURST = 10,
}
