import type { VNode } from "preact";
import { useId, useMemo, useState } from "preact/hooks";
import { literal } from "../../src/faces/text/layout.ts";
import type { FileChange } from "../../src/git/inspect/changes.ts";
import { limits } from "../../src/model/limits.ts";
import { number } from "../data/format.ts";
import { ActionButton } from "../parts/form.tsx";
import { type Commenting, LINES, Lines } from "./lines.tsx";
import { countsOf, inWords, sizeOf } from "./patch.ts";

export function Counts({ files }: { files: FileChange[] }): VNode | null {
  const { added, removed } = useMemo(() => countsOf(files), [files[0], files.length]);
  return added + removed === 0 ? null : (
    <span class="counts">
      {added > 0 && <ins>+{number(added)}</ins>} {removed > 0 && <del>−{number(removed)}</del>}
    </span>
  );
}

interface FilesProps {
  files: FileChange[];
  commenting?: Commenting | undefined;
  /** Reads a folded file's patch. */
  unfold(file: FileChange): Promise<FileChange>;
}

type FileProps = Omit<FilesProps, "files"> & { id: string; listed: FileChange; opened: boolean };

function File({ id, listed, opened, commenting, unfold }: FileProps): VNode {
  const [open, setOpen] = useState(opened);
  const [unfolded, setUnfolded] = useState<FileChange>();
  const file = unfolded ?? listed;
  return (
    <details id={id} class="file" open={open} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <b>{literal(file.path)}</b> <span class="dim">{literal(inWords(file))}</span> <Counts files={[file]} />
      </summary>
      {file.patch === null && (
        <div class="folded row">
          <span class="dim">This file of {sizeOf(file.bytes)} is folded.</span>
          {file.bytes <= limits.patchBytes ? (
            <ActionButton does={async () => setUnfolded(await unfold(file))}>Show it</ActionButton>
          ) : (
            <span class="dim">It is too large to show here.</span>
          )}
        </div>
      )}
      {open && file.patch && <Lines file={file} commenting={commenting} />}
    </details>
  );
}

interface Leaf {
  /** The part of its path below the folder that is being drawn. */
  names: string[];
  file: FileChange;
  id: string;
}

function reveal(id: string): void {
  const details = document.getElementById(id) as HTMLDetailsElement;
  details.open = true;
  details.scrollIntoView();
  details.querySelector("summary")?.focus({ preventScroll: true });
}

function Tree({ leaves }: { leaves: Leaf[] }): VNode {
  // A file is a group of its own, so that the tree keeps the order of the files.
  const groups = Map.groupBy(leaves, (leaf) => (leaf.names.length > 1 ? (leaf.names[0] ?? "") : leaf));
  return (
    <ul>
      {[...groups].map(([entry, inside]) =>
        typeof entry === "string" ? (
          <li key={entry}>
            <details open>
              <summary>{literal(entry)}</summary>
              <Tree leaves={inside.map((leaf) => ({ ...leaf, names: leaf.names.slice(1) }))} />
            </details>
          </li>
        ) : (
          <li key={entry.id}>
            <button type="button" class={`was-${entry.file.status}`} onClick={() => reveal(entry.id)}>
              <span class="note" title={entry.file.path}>
                {literal(entry.names.join("/"))}
              </span>{" "}
              <Counts files={[entry.file]} />
            </button>
          </li>
        ),
      )}
    </ul>
  );
}

/** A change's files beside their tree. Those that come after the first screens of lines start closed. */
export function Files({ files, ...rest }: FilesProps): VNode {
  const prefix = useId();
  const { leaves, tree } = useMemo(() => {
    let drawn = 0;
    const leaves = files.map((file, index) => {
      const { added, removed } = countsOf([file]);
      const opened = drawn < LINES;
      drawn += added + removed;
      return { names: file.path.split("/"), file, id: `${prefix}-${index}`, opened };
    });
    return { leaves, tree: <Tree leaves={leaves} /> };
  }, [files]);
  return (
    <div class="files">
      {files.length > 1 && (
        <nav class="tree" aria-label="Changed files">
          {tree}
        </nav>
      )}
      <div>
        {leaves.map(({ file, id, opened }) => (
          <File key={id} id={id} listed={file} opened={opened} {...rest} />
        ))}
      </div>
    </div>
  );
}
