/** The server writes to a quiet event stream this often, so that tunnels keep it open and pages know that it is alive. */
export const PULSE_MS = 3_000;

/** A page that hears nothing for this long is out of touch, as when the server is suspended. */
export const SILENCE_MS = 10_000;
