// A message being written, and keeping it safe. Every keystroke goes to this browser's storage,
// and a moment later to the server. The local copy is dropped only when the server has it all.
//
// Every save, send and discard names the version that this window last saw, so none touches
// another tab's text. A request whose answer is lost is remembered, in the backup too:
//
// - A save is repeated under its key before anything else is done.
// - A send is not repeated while its draft exists, since the user may have changed their mind. The
//   draft is saved instead. If that works, the send did not happen, and now never can. If the draft
//   is gone, repeating the send can do nothing but fetch its first answer.

/** @import { DraftFile, Held, Sent, Timing, Version } from "../api/writing.js" */
/** @import { Draft } from "./draft.js" */

import { noteChange, online } from "../api/connection.js";
import { freshKey, isProblem, Problem } from "../api/http.js";
import { deleteDraft, getDraft, saveDraft, sendDraft } from "../api/writing.js";
import { debounced } from "../pacing.js";
import { Signal } from "../signal.js";
import { Backup } from "./backups.js";
import { bodyOf, EMPTY, faultOf } from "./draft.js";
import { ifNotFound, lostSources, without } from "./losses.js";

const PAUSE = 1200;

/** After any other failure, a request may have taken effect. */
const REFUSALS = "invalid_request forbidden not_found conflict too_large over_quota".split(" ");

/** @param {unknown} error */
const isRefusal = (error) => REFUSALS.some((code) => isProblem(error, code));

/**
 * @typedef {object} State
 * @property {Draft} draft
 * @property {Version | null} version
 * @property {boolean} unsaved whether the next save has anything to do
 * @property {{key: string, draft: Draft} | null} saving a save that has no answer yet
 * @property {string | null} sending the key of a send that has no answer yet
 * @property {Timing} timing of the last send, which a repeat must have too
 * @property {boolean} edited since the window opened, or since the last send
 * @property {Sent | Held | null} sent the answer to a send that was found to have happened
 * @property {string} warning why sending might deliver it a second time
 */

/** @type {Omit<State, "draft">} */
const START = {
  version: null,
  unsaved: false,
  saving: null,
  sending: null,
  timing: {},
  edited: false,
  sent: null,
  warning: "",
};

export class Writing {
  /** Those that have not ended. @type {Set<Writing>} */
  static all = new Set();

  status = new Signal("");
  /** Counts the changes to the draft and the warning that were not typed. */
  revisions = new Signal(0);
  #state;
  #backup;
  #backedUp = true;
  /** @type {Promise<unknown>} */
  #turn = Promise.resolve();
  #stopWatching = online.listen((isOnline) => isOnline && this.#saveSoon());

  /** @param {Partial<State> & {draft: Draft}} state @param {Backup} [backup] */
  constructor(state, backup = Backup.fresh()) {
    /** @type {State} */
    this.#state = { ...START, ...state };
    this.#backup = backup;
    Writing.all.add(this);
  }

  /** The one that a draft is open in. @param {string} draftId */
  static of(draftId) {
    return [...Writing.all].find(({ state }) => state.version?.id === draftId);
  }

  /** What was being written in pages that have gone away. */
  static async recovered() {
    return (await Backup.orphans()).flatMap((backup) => {
      const state = backup.read();
      if (!state) backup.close();
      if (!state) return [];
      const draft = { ...EMPTY, ...state.draft };
      const writing = new Writing({ unsaved: true, edited: true, ...state, draft }, backup);
      writing.#saveSoon();
      return [writing];
    });
  }

  /** @returns {Readonly<State>} */
  get state() {
    return this.#state;
  }

  get draft() {
    return this.#state.draft;
  }

  get ended() {
    return !Writing.all.has(this);
  }

  get unsaved() {
    return this.#state.unsaved || this.#state.saving !== null;
  }

  /** Whether it would be lost with the page. */
  get atRisk() {
    return this.unsaved && !this.#backedUp;
  }

  /** @param {Partial<Draft>} changes */
  edit(changes) {
    if (this.ended) return;
    this.#set({ draft: { ...this.draft, ...changes }, unsaved: true, edited: true });
    this.status.set("");
    this.#saveSoon();
  }

  save() {
    return this.#inTurn(() => this.#save());
  }

  /**
   * @param {Timing} timing
   * @param {(warning: string) => Promise<boolean>} insists asks whether to risk a second delivery
   * @returns {Promise<Sent | Held | null>} null if it was not sent
   */
  send(timing, insists) {
    return this.#inTurn(async () => {
      const state = this.#state;
      for (await this.#save(); !this.ended; await this.#save()) {
        if (state.sent && !state.edited) this.end();
        else if (state.warning && !(await insists(state.warning))) break;
        else if (state.warning) this.#revise({ warning: "", sent: null });
        else if (state.version && !state.unsaved) await this.#post(state.version, timing);
        else this.#set({ unsaved: true });
      }
      return this.ended ? state.sent : null;
    });
  }

  /** @returns {Promise<boolean>} false if the draft stays: it was saved elsewhere, or a right is gone */
  discard() {
    return this.#inTurn(async () => {
      // It may have made the draft. If the server is away, the worst is a draft too many.
      if (this.#state.saving) await this.#put().catch(() => {});
      const { version } = this.#state;
      let stays = false;
      try {
        if (version && !this.ended) await deleteDraft(version);
      } catch (error) {
        stays = isProblem(error, "conflict") || isProblem(error, "forbidden");
        if (!stays && !isProblem(error, "not_found")) throw error;
        if (!stays && version) await this.#findOutWhyGone(version);
      }
      this.end();
      return !stays;
    });
  }

  /** Nothing is saved, sent or backed up after this. */
  end() {
    if (!Writing.all.delete(this)) return;
    this.#stopWatching();
    this.#backup.close();
    noteChange();
  }

  /** @template T @param {() => Promise<T>} work */
  #inTurn(work) {
    const result = this.#turn.then(work);
    this.#turn = result.catch(() => {});
    return result;
  }

  /** @param {Partial<State>} changes */
  #set(changes) {
    const state = Object.assign(this.#state, changes);
    if (this.ended) return;
    // One with a fault comes back after a reload, so that the fault is seen.
    if (this.unsaved || state.sending || faultOf(state.draft)) {
      this.#backedUp = this.#backup.write(state);
    } else this.#backup.clear();
  }

  /** @param {Partial<State>} changes */
  #revise(changes) {
    this.#set(changes);
    this.revisions.set(this.revisions.value + 1);
  }

  #saveSoon = debounced(PAUSE, () =>
    this.save().catch((error) => {
      if (!(error instanceof Problem)) throw error;
      const kept = this.#backedUp ? "Kept in this browser only." : "Not saved anywhere.";
      const doubt = this.#state.sending && "It is not known yet whether this was sent.";
      this.status.set(`${doubt || kept} ${error.message}`);
      if (!isRefusal(error) && error.code !== "offline") this.#saveSoon();
    }),
  );

  async #save() {
    const state = this.#state;
    // A send that a reload has cut off leaves nothing unsaved, and is in doubt all the same.
    for (let done = false; !done && !this.ended && (this.unsaved || state.sending); ) {
      const repeated = state.saving !== null;
      try {
        await this.#put();
        done = !repeated;
        if (!state.unsaved) this.status.set("Draft saved");
      } catch (error) {
        if (!isRefusal(error)) throw error;
        this.#set({ saving: null, unsaved: true });
        if (!repeated) await this.#getAround(error);
      }
    }
  }

  async #put() {
    const saving = this.#state.saving ?? { key: freshKey(), draft: this.draft };
    if (!this.#state.saving) this.#set({ saving, unsaved: false });
    const saved = await saveDraft(bodyOf(saving.draft), this.#state.version, saving.key);
    // A save destroys the message that the files were in, and names their new place. It lists
    // the images of the HTML first, and may have tidied a name.
    const places = [...saved.attachments];
    const files = saving.draft.attachments;
    const found = files.map((file) => take(places, file));
    const moved = new Map(
      files.map((file, index) => [JSON.stringify(file), found[index] ?? places.shift()]),
    );
    const draft = this.#withFiles((file) => moved.get(JSON.stringify(file)));
    this.#set({ draft, version: saved.version, saving: null, sending: null });
  }

  /** @param {Version} version @param {Timing} timing */
  async #post(version, timing) {
    const key = freshKey();
    this.#set({ sending: key, timing, edited: false });
    try {
      this.#set({ sent: await sendDraft(version, timing, key), sending: null });
      this.end();
    } catch (error) {
      if (isRefusal(error)) this.#set({ sending: null });
      else this.#saveSoon();
      await this.#getAround(error);
    }
  }

  /**
   * Makes another try worthwhile, or throws. If the draft was changed, sent or deleted elsewhere,
   * neither text may overwrite the other, so this one becomes a draft of its own.
   * @param {unknown} error
   */
  async #getAround(error) {
    const { version } = this.#state;
    const changed = version && isProblem(error, "conflict");
    if (!changed && !isProblem(error, "not_found")) throw error;
    const theirs = version && (await getDraft(version.id).catch(ifNotFound));
    if (version && !theirs) return this.#findOutWhyGone(version);
    if (theirs && changed) {
      const places = [...theirs.attachments];
      const draft = this.#withFiles((file) => inVersion(file, version) && take(places, file));
      return this.#set({ draft, version: null, sending: null });
    }
    const lost = await lostSources(this.draft);
    const draft = without(this.draft, lost);
    if (!draft) throw error;
    this.#revise({ draft });
  }

  /** @param {Version} version */
  async #findOutWhyGone(version) {
    const { sending, timing } = this.#state;
    const sent = sending && (await sendDraft(version, timing, sending).catch(ifNotFound));
    const gone = { version: null, sending: null };
    this.status.set("");
    if (!sent) {
      return this.#revise({ ...gone, warning: "This draft has been sent or deleted elsewhere." });
    }
    const fate = "send_at" in timing ? "scheduled" : "sent";
    this.#revise({
      ...gone,
      draft: this.#withFiles((file) => inVersion(file, version) && { ...file, source_id: sent.id }),
      unsaved: this.#state.edited,
      sent,
      warning: `This message has been ${fate}, as it was when you pressed Send.`,
    });
  }

  /** @param {(file: DraftFile) => DraftFile | false | undefined} moved */
  #withFiles(moved) {
    return { ...this.draft, attachments: this.draft.attachments.map((one) => moved(one) || one) };
  }
}

/** @param {DraftFile} file @param {Version} version */
const inVersion = (file, version) => "source_id" in file && file.source_id === version.message;

/**
 * Takes out of `places` the one that is `file`.
 * @param {DraftFile[]} places
 * @param {DraftFile} file
 */
function take(places, { name, size, digest }) {
  const index = places.findIndex(
    (other) => other.size === size && other.name === name && other.digest === digest,
  );
  return index < 0 ? undefined : places.splice(index, 1)[0];
}
