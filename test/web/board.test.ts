// These are one test file, so that they share one build and one browser.
import "./job.ts";
import "./review.ts";
import "./truth.ts";
import "./watching.ts";
