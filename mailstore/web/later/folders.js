// The server makes Snoozed and Scheduled as ordinary folders, when they are first needed.

/** @import { Collection } from "../api/types.js" */

import { collections, isTimed } from "../mail/collections.js";

/** @param {"Snoozed" | "Scheduled"} name @returns {Collection | undefined} */
export const timedFolder = (name) =>
  [...collections.value.values()].find((folder) => isTimed(folder) && folder.name === name);
