import type { RefObject, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

export interface Viewport {
  left: number;
  top: number;
  width: number;
  height: number;
}

/** The part of a scrolling element that can be seen, so that only that part need be drawn. */
export function useViewport(): [RefObject<HTMLDivElement | null>, Viewport] {
  const ref = useRef<HTMLDivElement>(null);
  const [viewport, setViewport] = useState({ left: 0, top: 0, width: 0, height: 0 });
  useLayoutEffect(() => {
    const element = ref.current as HTMLDivElement;
    function measure(): void {
      const { scrollLeft: left, scrollTop: top, clientWidth: width, clientHeight: height } = element;
      setViewport({ left, top, width, height });
    }
    const resizes = new ResizeObserver(measure);
    resizes.observe(element);
    element.addEventListener("scroll", measure, { passive: true });
    measure();
    return () => resizes.disconnect();
  }, []);
  return [ref, viewport];
}

/** Lengths in pixels, as a style. */
export function pixels(lengths: Partial<Viewport>): Record<string, string> {
  return Object.fromEntries(Object.entries(lengths).map(([name, length]) => [name, `${length}px`]));
}

interface ZoomProps {
  zoom: number;
  least: number;
  most: number;
  step: number;
  onZoom(zoom: number): void;
}

export function Zoom({ zoom, least, most, step, onZoom }: ZoomProps): VNode {
  return (
    <span class="zoom">
      <button
        type="button"
        aria-label="Zoom out"
        aria-disabled={zoom <= least}
        onClick={() => onZoom(Math.max(least, zoom / step))}
      >
        −
      </button>
      <button
        type="button"
        aria-label="Zoom in"
        aria-disabled={zoom >= most}
        onClick={() => onZoom(Math.min(most, zoom * step))}
      >
        +
      </button>
    </span>
  );
}
