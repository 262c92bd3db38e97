# @advice Collect the pieces in a string
def writes(way)
  File.open("out", "w") do |file|
    collected = +""
    40_000.times { |n| way.zero? ? file.syswrite("#{n}\n") : collected << "#{n}\n" }
    file.syswrite(collected)
  end
  File.size("out")
end

began = Time.now
result = send(ARGV[0], ARGV[1].to_i)
puts %({"seconds": #{Time.now - began}, "result": #{result}})
